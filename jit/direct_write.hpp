// Where a plan can make its result in the caller's memory, and so save copying it there.
#pragma once

#include <vector>

#include "compiler/plan.hpp"

namespace weft::jit {

/// An allocation, outside any loop, that may become the plan's first result.
struct DirectWrite {
  /// What becomes of an input once that buffer is being written.
  enum class Use : std::uint8_t {
    None,
    InPlace, ///< One kernel reads each element of it, just before it writes the same position.
    Other,
  };

  const compiler::Allocate* step;
  compiler::Values extents; ///< The result's, which the host knows by that step.
  std::vector<Use> uses;    ///< By buffer.
};

std::vector<DirectWrite> find_direct_writes(const compiler::Plan& plan);

} // namespace weft::jit
