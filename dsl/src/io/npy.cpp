// Moves elements between .npy files and arrays. What needs rearranging goes through a small buffer,
// so that no array is ever held twice.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

#include <weft/npy.hpp>

#include "dsl/src/io/npy_rows.hpp"
#include "dsl/src/ir/failure.hpp"

namespace weft {
namespace detail::npy {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t piece_size = 1 << 16;

template <class Action>
auto naming_file(const char* operation, const std::string& path, Action action) {
  try {
    return action();
  } catch (const FileError& error) {
    throw FileError(std::string(operation) + ": \"" + path + "\": " + error.what());
  }
}

/// Calls `f` with an unsigned integer of that size.
template <class F>
void with_word(std::size_t bytes, F f) {
  switch (bytes) {
    case 1: return f(std::uint8_t{});
    case 2: return f(std::uint16_t{});
    case 4: return f(std::uint32_t{});
    default: return f(std::uint64_t{});
  }
}

/// The row-major position of each element, in the file's order.
class Positions {
public:
  explicit Positions(const Header& header) {
    if (!header.is_fortran_order) {
      axes_.push_back({header.size, 1});
      return;
    }
    std::int64_t stride = header.size;
    for (const std::int64_t extent : header.shape)
      if (extent > 1) axes_.push_back({extent, stride /= extent});
  }

  [[nodiscard]] bool are_consecutive() const { return axes_.size() <= 1; }

  std::int64_t next() {
    const std::int64_t current = position_;
    for (Axis& axis : axes_) {
      position_ += axis.stride;
      if (++axis.index != axis.extent) break;
      position_ -= axis.extent * axis.stride;
      axis.index = 0;
    }
    return current;
  }

private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
    std::int64_t index = 0;
  };

  std::vector<Axis> axes_; ///< The fastest first.
  std::int64_t position_ = 0;
};

template <class Word>
Word decoded(Word word, const Header& header) {
  if constexpr (sizeof(Word) == 1) {
    // NumPy takes any byte but 0 for true, and C++ only 1.
    return header.dtype.kind == 'b' && word != 0 ? 1 : word;
  } else {
    return header.is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * sizeof(Word)) : word;
  }
}

/// Reads runs of one length, and skips a gap after each.
class Runs {
public:
  Runs(ir::InputFile& file, std::int64_t length, std::int64_t gap)
      : file_(file), length_(length), gap_(gap), left_(length) {}

  void read(void* into, std::size_t bytes) {
    if (gap_ == 0) {
      file_.read(into, bytes);
      return;
    }
    for (std::size_t done = 0; done != bytes;) {
      const std::int64_t count =
          std::min<std::int64_t>(left_, static_cast<std::int64_t>(bytes - done));
      file_.read(static_cast<char*>(into) + done, count);
      done += count;
      left_ -= count;
      if (left_ != 0) continue;
      file_.skip(gap_);
      left_ = length_;
    }
  }

private:
  ir::InputFile& file_;
  std::int64_t length_;
  std::int64_t gap_;
  std::int64_t left_;
};

void read_elements(Runs file, const Header& header, std::span<void*> leaves) {
  Positions positions(header);
  if (leaves.size() == 1 && positions.are_consecutive() && !header.is_big_endian &&
      header.dtype.kind != 'b') {
    file.read(leaves.front(), header.size * header.dtype.bytes);
    return;
  }
  with_word(header.dtype.bytes / leaves.size(), [&]<class Word>(Word /*model*/) {
    std::vector<Word> piece;
    for (std::int64_t done = 0; done < header.size; done += piece_size) {
      piece.resize(std::min(piece_size, header.size - done) * leaves.size());
      file.read(piece.data(), piece.size() * sizeof(Word));
      for (auto word = piece.begin(); word != piece.end();) {
        const std::int64_t position = positions.next();
        for (void* leaf : leaves) {
          const Word value = decoded(*word++, header);
          std::memcpy(static_cast<Word*>(leaf) + position, &value, sizeof value);
        }
      }
    }
  });
}

void write_elements(const ir::OutputFile& file, Dtype dtype, const Storage& storage) {
  const auto* first = static_cast<const char*>(host_data(storage, 0));
  if (dtype.kind == 'b') { // Borrowed memory may hold any byte for true.
    std::vector<char> piece;
    for (std::int64_t done = 0; done < storage.size; done += piece_size) {
      piece.assign(first + done, first + std::min(done + piece_size, storage.size));
      for (char& byte : piece) byte = byte != 0 ? 1 : 0;
      file.write(piece.data(), piece.size());
    }
    return;
  }
  if (storage.leaves.size() == 1) {
    file.write(first, storage.size * dtype.bytes);
    return;
  }
  const auto* second = static_cast<const char*>(host_data(storage, 1));
  with_word(dtype.bytes / 2, [&]<class Word>(Word /*model*/) {
    std::vector<Word> piece;
    for (std::int64_t done = 0; done < storage.size; done += piece_size) {
      piece.resize(std::min(piece_size, storage.size - done) * 2);
      for (std::size_t k = 0; k != piece.size(); ++k) {
        const char* part = k % 2 == 0 ? first : second;
        std::memcpy(&piece[k], part + (done + k / 2) * sizeof(Word), sizeof(Word));
      }
      file.write(piece.data(), piece.size() * sizeof(Word));
    }
  });
}

void require_match(const Header& header, Dtype dtype, int rank) {
  if (header.dtype == dtype && (rank == flattened || rank == std::ssize(header.shape))) return;
  throw FileError("it holds " + name_of(header.dtype) + " of rank " +
                  std::to_string(header.shape.size()) + " and shape " +
                  ir::shape_text(header.shape) + ", but " + name_of(dtype) +
                  (rank == flattened ? "" : " of rank " + std::to_string(rank)) + " was asked for");
}

} // namespace

StoragePtr load(const std::string& path, Dtype dtype, const Types& leaves, int rank) {
  return naming_file("load_npy", path, [&] {
    ir::InputFile file(path);
    const Header header = read_header(file);
    require_match(header, dtype, rank);
    const ExtentSpan extents = rank == flattened ? ExtentSpan(&header.size, 1) : header.shape;
    std::vector<void*> addresses(leaves.size());
    StoragePtr storage = allocate_storage(leaves, extents, header.size, addresses);
    read_elements({file, 0, 0}, header, addresses);
    return storage;
  });
}

StoragePtr load_rows(const std::string& path, Dtype dtype, const Types& leaves, int rank,
                     const std::function<Rows(ExtentSpan shape)>& choose) {
  return naming_file("load_npy", path, [&] {
    ir::InputFile file(path);
    Header header = read_header(file);
    require_match(header, dtype, rank);
    const auto [first, count] = choose(header.shape);
    const std::int64_t all = std::exchange(header.shape.front(), count);
    const std::int64_t row_size = header.size / std::max<std::int64_t>(all, 1);
    header.size = count * row_size;
    std::vector<void*> addresses(leaves.size());
    StoragePtr storage = allocate_storage(leaves, header.shape, header.size, addresses);
    if (header.size == 0) return storage;
    // In Fortran's order, the rows have a stretch of each column.
    const std::int64_t step = header.is_fortran_order ? dtype.bytes : row_size * dtype.bytes;
    file.skip(first * step);
    read_elements({file, count * step, (all - count) * step}, header, addresses);
    return storage;
  });
}

void save(const std::string& path, Dtype dtype, const Storage& storage) {
  naming_file("save_npy", path, [&] {
    const std::string header = header_bytes(dtype, storage.extents);
    ir::ReplacementFile file(path, header.size() + storage.size * dtype.bytes);
    file.write(header.data(), header.size());
    write_elements(file, dtype, storage);
    file.commit();
  });
}

Draft::Draft(std::string path, Dtype dtype, ExtentSpan shape) : path_(std::move(path)) {
  naming_file("save_npy", path_, [&] {
    const std::string header = header_bytes(dtype, shape);
    file_.emplace(path_, header.size()).write(header.data(), header.size());
  });
}

void Draft::commit() {
  naming_file("save_npy", path_, [&] { file_->commit(); });
}

void write_rows(const std::string& path, const std::string& draft, Dtype dtype, ExtentSpan shape,
                std::int64_t first_row, const Storage& rows) {
  if (rows.size == 0) return;
  naming_file("save_npy", path, [&] {
    const std::size_t offset = header_bytes(dtype, shape).size() +
                               first_row * (rows.size / rows.extents.front()) * dtype.bytes;
    if (ir::exceeds_file_size_limit(offset + rows.size * dtype.bytes))
      throw FileError(std::generic_category().message(EFBIG));
    if (access(draft.c_str(), F_OK) != 0)
      throw FileError(
          "some rank cannot see its folder, which must be on a file system that all share");
    ir::OutputFile file(draft, offset);
    write_elements(file, dtype, rows);
    file.close();
  });
}

} // namespace detail::npy

NpyInfo npy_info(const std::string& path) {
  return detail::npy::naming_file("npy_info", path, [&] {
    ir::InputFile file(path);
    const detail::npy::Header header = detail::npy::read_header(file);
    return NpyInfo{name_of(header.dtype), header.shape};
  });
}

} // namespace weft
