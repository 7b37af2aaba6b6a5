// Where a plan can make its results in the caller's memory, and so save copying them there.
#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace weft::jit {

struct DirectWrites {
  /// One that may become a leaf of a result. It is in no loop and in no deferred steps.
  struct Allocation {
    std::size_t leaf;         ///< Among those of all the results.
    compiler::Values extents; ///< The result's, which the host knows by that step.
    std::size_t writer;       ///< The step that first writes it.
  };
  std::unordered_map<std::size_t, Allocation> allocations; ///< By the positions of their steps.
  /// For each buffer, one past the last step that may read it.
  std::vector<std::size_t> read_until;
};

DirectWrites find_direct_writes(const compiler::Plan& plan, const compiler::Brackets& brackets);

} // namespace weft::jit
