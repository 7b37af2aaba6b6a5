// Large arrays between pageable host memory and a GPU, beside the driver's copy of pinned memory.
#pragma once

#include <span>
#include <string_view>

#include "selection.hpp"
#include "suite.hpp"

namespace bench {

struct Transfer {
  std::string_view name;
  bool is_upload;
  bool is_to_fresh_memory;
};

std::span<const Transfer> transfers();

/// Only the ptx back end has any.
void measure_transfers(Suite& suite, const Selection& selection);

} // namespace bench
