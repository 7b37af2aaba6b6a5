// Frees a stage from an array of which it reads only small parts, such as a row or one element.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace weft::compiler {

/// Loads that depend on the same few of their stage's axes.
struct ArrayPart {
  Values axes;
  Values extents;
  Values loads = {};
};

/// All that `reader` reads of the array that `copy` copies, if each part has fewer axes than the
/// array, and can be read without the `unready` buffers.
std::optional<std::vector<ArrayPart>> find_parts(Graph& graph, const Stage& reader,
                                                 const Stage& copy,
                                                 const std::vector<BufferId>& unready);

/// Returns stages that store the parts, and makes `reader` load them from there. That spares the
/// array, at sizes where the parts are smaller than it.
std::vector<Stage> save_parts(Plan& plan, Stage& reader, const Stage& copy,
                              const std::vector<ArrayPart>& parts);

} // namespace weft::compiler
