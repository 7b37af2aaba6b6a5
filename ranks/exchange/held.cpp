#include "ranks/exchange/held.hpp"

#include <numeric>
#include <ranges>

namespace weft::ranks {

Range Range::part(std::int64_t number, std::int64_t count) const {
  const auto start = [&](std::int64_t k) {
    return first + size() / count * k + std::min(k, size() % count);
  };
  return {start(number), start(number + 1)};
}

double Held::bytes() const { return bytes_of(types, extents); }

std::int64_t size_of(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::uint64_t{1}, std::multiplies{});
}

Extents extents_of(const Box& box) {
  Extents extents;
  for (const Range range : box) extents.push_back(range.size());
  return extents;
}

Box box_of(const Extents& extents) {
  Box box;
  for (const std::int64_t extent : extents) box.push_back({0, extent});
  return box;
}

Extents with_rows(Extents extents, std::int64_t rows) {
  extents.front() = rows;
  return extents;
}

std::int64_t element_bytes(const Types& types) {
  return std::transform_reduce(types.begin(), types.end(), 0, std::plus{}, ir::bytes_of);
}

double bytes_of(const Types& types, const Extents& extents) {
  auto bytes = static_cast<double>(element_bytes(types));
  for (const std::int64_t extent : extents) bytes *= static_cast<double>(extent);
  return bytes;
}

Cut even_cut(std::int64_t rows, int ranks) {
  Cut cut;
  for (int rank = 0; rank != ranks; ++rank) cut.push_back(Range{0, rows}.part(rank, ranks));
  return cut;
}

Cut cut_by_counts(const std::vector<std::int64_t>& counts) {
  Cut cut;
  for (std::int64_t first = 0; const std::int64_t count : counts) {
    cut.push_back({first, first + count});
    first += count;
  }
  return cut;
}

Cut scaled(Cut cut, std::int64_t unit) {
  for (Range& range : cut) range = {range.first * unit, range.limit * unit};
  return cut;
}

std::vector<int> ranks_in_order(const Cut& cut) {
  std::vector<int> ranks;
  for (int rank = 0; rank != std::ssize(cut); ++rank)
    if (!cut[rank].is_empty()) ranks.push_back(rank);
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return cut[rank].first; });
  return ranks;
}

Cut preimage(const Cut& owners, std::int64_t rows,
             const std::function<std::int64_t(std::int64_t row)>& position) {
  // The ends tell less, as a position may wrap there.
  const bool falls = rows > 1 && position(rows - 1 - rows / 4) < position(rows / 4);
  Cut cut;
  std::int64_t done = 0;
  for (const Range& owned : owners) {
    const std::int64_t first = done;
    for (std::int64_t limit = rows; done != limit;) {
      const std::int64_t middle = std::midpoint(done, limit - 1);
      if (&owned == &owners.back() || position(falls ? rows - 1 - middle : middle) < owned.limit) {
        done = middle + 1;
      } else {
        limit = middle;
      }
    }
    cut.push_back(falls ? Range{rows - done, rows - first} : Range{first, done});
  }
  return cut;
}

StoragePtr reshaped(const StoragePtr& array, Extents extents) {
  if (!array) return nullptr;
  return std::make_shared<ir::Storage>(ir::Storage{std::move(extents), array->size, array->leaves});
}

Held reshaped(Held whole, Extents extents) {
  whole.local = reshaped(whole.local, extents);
  whole.extents = std::move(extents);
  return whole;
}

Held local_part(Held array, int rank) {
  return {std::move(array.types),
          with_rows(std::move(array.extents), array.cut[rank].size()),
          {},
          std::move(array.local)};
}

StoragePtr empty_storage(const Types& types, const Extents& extents) {
  std::vector<void*> leaves(types.size());
  return detail::allocate_storage(types, extents, 0, leaves);
}

StoragePtr storage_of(const std::vector<std::int64_t>& vector) {
  const std::int64_t size = std::ssize(vector);
  void* data = nullptr;
  StoragePtr storage = detail::allocate_storage({Type::I64}, {&size, 1}, size, {&data, 1});
  std::ranges::copy(vector, static_cast<std::int64_t*>(data));
  return storage;
}

std::string description_of(const Held& array, int rank) {
  std::string text;
  for (const Type type : array.types) text += std::string(ir::name_of(type)) + ' ';
  text += ir::shape_text(array.extents);
  if (!array.is_cut()) return text + ", whole";
  return text + ", cut: rows " + std::to_string(array.cut[rank].first) + " to " +
         std::to_string(array.cut[rank].limit) + " here";
}

} // namespace weft::ranks
