#pragma once

#include <string>
#include <vector>

#include "compiler/plan.hpp"
#include "dsl/src/program.hpp"

namespace weft::compiler {

/// The plan for `program`, and for any other of its structure whose slots have the same values,
/// apart from those for which `is_promoted` holds. That has an entry for each scalar binding.
Plan compile(const ir::Program& program, const std::vector<bool>& is_promoted);

/// The steps, as text and for Graphviz.
std::string to_string(const Plan& plan);
std::string to_dot(const Plan& plan);

} // namespace weft::compiler
