// A kernel: a skeleton with a graph of its own, which is all that a back end needs to write it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/plan/skeletons.hpp"

namespace weft::compiler {

/// Says that the index which the lanes run along is `row * width + column`. Lanes that lie in one
/// row then share `row`, and count up in `column`, with no division for each.
struct RowSplit {
  Value width;
  Value row;
  Value column;
  bool is_aligned;       ///< `width` is a multiple of the lane count.
  std::uint8_t axis = 0; ///< Which index that is. A skeleton may take strips along another too.
};

/// Values that a map computes once for each row, for each `column` up to `width`. It then loads
/// them from buffers of its own, which are numbered after the kernel's.
struct SharedColumns {
  Value width;
  Value column;
  Values values;

  /// Of all the values for one column.
  [[nodiscard]] std::int64_t bytes_in(const Graph& graph) const;
};
inline constexpr std::int64_t most_shared_bytes = 24;

/// What a launch must know of them. The widths are the numbers of 64-bit arguments.
struct SharedRows {
  std::size_t row_width;
  std::size_t width;
  std::int64_t bytes;
};

/// The values that an index or a loop's counter takes: from `first` up to `limit`.
struct Range {
  Value first;
  Value limit;
};

/// A strict kernel with its own graph. Nothing in it depends on the plan that it came from.
struct Kernel {
  Graph graph;
  KernelBody body;
  Types arguments; ///< The first are the extents.
  Types buffers;
  Types leaves; ///< Of all that its body combines.
  /// From the number of an argument that is a divisor, to that of (2^64 - 1) / its magnitude.
  std::map<std::uint64_t, std::uint64_t> reciprocals;
  std::unordered_map<Value, Range> ranges; ///< For `analyse`; a bound precedes its variable.
  std::optional<RowSplit> row_split;       ///< Set by `specialise`.
  std::optional<SharedColumns> shared_columns = {}; ///< Likewise.

  [[nodiscard]] Types types_of(const Values& values) const;
};

/// `InternalError` if a variable is bound twice, as what is known of one binding would be taken to
/// hold for the other.
void verify(const Kernel& kernel);

/// Nothing if the kernel has no shared columns, or if their widths are not simply arguments.
std::optional<SharedRows> shared_rows(const Kernel& kernel);

/// Equal for two kernels exactly if they are the same code.
std::string fingerprint(const Kernel& kernel);
/// Equal also if they differ only in the values of constants, bools aside.
std::string fingerprint_without_constants(const Kernel& kernel);

} // namespace weft::compiler
