// Awkward shapes, types and layouts, each beside the plain case that it should stay close to.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "column.hpp"
#include "selection.hpp"
#include "suite.hpp"

namespace bench {

/// A case with its inputs made.
struct CliffTrial {
  std::int64_t bytes; ///< The least that must be read and written.
  std::function<Columns(const weft::Backend&)> program;
  /// The result, from a host loop.
  std::function<Columns()> expected;
  Tolerance tolerance{};
};

struct Cliff {
  std::string_view name;
  std::string_view best_case; ///< The name of another.
  CliffTrial (*make)(Inputs&);
  double limit = 2.5; ///< Of its time for each byte, over the best case's.
};

std::span<const Cliff> cliffs();

void measure_cliffs(Suite& suite, const Selection& selection);

} // namespace bench
