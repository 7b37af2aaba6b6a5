#include "ranks/exchange/fetch.hpp"

#include <cmath>
#include <cstring>

namespace weft::ranks {
namespace {

/// Calls `f` on each stretch of the need's rows that `owner` has, with its place in the window.
template <class F>
void for_each_stretch(const Need& need, const Held& source, int owner, const F& f) {
  const Range wanted = need.box.front();
  for (const std::int64_t lap : {std::int64_t{0}, source.extents.front()}) {
    const Range rows = wanted.shifted(-lap) & source.cut[owner];
    if (!rows.is_empty()) f(rows, rows.first + lap - wanted.first);
  }
}

Held with_boxes(Team& team, const Held& array, const Cut& rows, std::string_view what) {
  std::vector<Need> needs;
  for (int rank = 0; rank != team.size(); ++rank)
    needs.emplace_back(Need{rank, 0, box_of(array.extents)}).box.front() = rows[rank];
  tell_exchange(team, needs, 0, array, what);
  Exchange exchange(team);
  for (const Need& need : needs) fetch(exchange, team.rank(), need, array);
  exchange.start();
  exchange.finish();
  return {array.types, array.extents, {}, exchange.take_window(0)};
}

std::string bytes_text(double bytes) { return std::to_string(std::llround(bytes)) + " bytes"; }

} // namespace

bool concerns(int rank, const Need& need, const Held& source) {
  bool has_rows = false;
  for_each_stretch(need, source, rank, [&](Range /*rows*/, std::int64_t) { has_rows = true; });
  return has_rows || need.rank == rank;
}

std::optional<std::size_t> fetch(Exchange& exchange, int rank, const Need& need,
                                 const Held& source) {
  const auto own_box = [&](Range rows) {
    Box box = need.box;
    box.front() = rows.shifted(-source.cut[rank].first);
    return box;
  };
  if (need.rank != rank) {
    for_each_stretch(need, source, rank, [&](Range rows, std::int64_t /*place*/) {
      exchange.send(need.rank, source.types, source.local, own_box(rows));
    });
    return std::nullopt;
  }
  using enum Exchange::Filling;
  const Extents extents = extents_of(need.box);
  const bool has_whole_rows = extents == with_rows(source.extents, extents.front());
  const auto rows_from = source.cut[rank].contains(need.box.front()) ? OwnRows : AnyRows;
  const std::size_t window =
      exchange.add_window(source.types, extents, has_whole_rows ? rows_from : PartsOfRows);
  for (int owner = 0; owner != std::ssize(source.cut); ++owner) {
    for_each_stretch(need, source, owner, [&](Range rows, std::int64_t place) {
      owner == rank ? exchange.copy(window, place, source.local, own_box(rows))
                    : exchange.receive(window, {place, place + rows.size()}, owner);
    });
  }
  return window;
}

void tell_exchange(Team& team, std::span<const Need> needs, std::size_t number, const Held& source,
                   std::string_view what) {
  if (team.story() == nullptr) return;
  double own = 0;
  double all = 0;
  for (const Need& need : needs) {
    for (int owner = 0; need.source == number && owner != team.size(); ++owner) {
      for_each_stretch(need, source, owner, [&](Range rows, std::int64_t /*place*/) {
        if (owner == need.rank) return;
        const double bytes = bytes_of(source.types, with_rows(extents_of(need.box), rows.size()));
        all += bytes;
        own += owner == team.rank() ? bytes : 0;
      });
    }
  }
  if (all == 0) return;
  team.story()->say("exchange " + bytes_text(all) + ", " + std::to_string(std::llround(own)) +
                    " from this rank: " + std::string(what));
}

void tell_exchange(Team& team, double bytes_in_all, std::string_view what) {
  if (team.story() != nullptr && team.size() > 1)
    team.story()->say("exchange up to " + bytes_text(bytes_in_all) + ": " + std::string(what));
}

Held made_whole(Team& team, Held array, std::string_view what) {
  if (array.is_cut()) {
    if (team.size() > 1)
      return with_boxes(team, array, Cut(team.size(), {0, array.extents.front()}), what);
    array.cut.clear();
  }
  if (array.on_host.empty()) return array;
  team.attempt([&] {
    std::vector<void*> leaves(array.types.size());
    array.local = detail::allocate_storage(array.types, {}, 1, leaves);
    for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
      std::memcpy(leaves[leaf], &array.on_host[leaf], ir::bytes_of(array.types[leaf]));
  });
  array.on_host.clear();
  return array;
}

Held recut(Team& team, Held array, const Cut& cut, std::string_view what) {
  if (array.cut == cut) return array;
  if (array.is_cut()) {
    array = with_boxes(team, array, cut, what);
  } else {
    Box box = box_of(array.extents);
    box.front() = cut[team.rank()];
    Exchange exchange(team);
    exchange.copy(exchange.add_window(array.types, extents_of(box), Exchange::Filling::OwnRows), 0,
                  array.local, box);
    array.local = exchange.take_window(0);
  }
  array.cut = cut;
  return array;
}

Held from_rank(Team& team, Held array, int root, std::string_view what) {
  const Extents extents = array.extents;
  array = reshaped(std::move(array), {size_of(extents)});
  array.cut.resize(team.size());
  array.cut[root] = {0, size_of(extents)};
  return reshaped(made_whole(team, std::move(array), what), extents);
}

} // namespace weft::ranks
