#pragma once

#include "compiler/plan/plan.hpp"

namespace weft::compiler {

/// For each step, the buffers that can be released after it. Results never are.
std::vector<std::vector<BufferId>> find_last_uses(const Plan& plan);

} // namespace weft::compiler
