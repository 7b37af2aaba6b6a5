#pragma once

#include <string>
#include <vector>

#include <weft/detail/device.hpp>

#include "compiler/plan/plan.hpp"
#include "dsl/src/transform/outer_scans.hpp"

namespace weft::compiler {

struct Transforming {
  detail::DeviceKind device;
  ir::PlanExtents plan_extents = {};
  bool is_fast_math = false;
  ir::OuterScans scans = ir::OuterScans::All;
};

/// The program after the transformations, with only primitives. Operations that have to run in
/// order are added to `in_order`.
ir::Program primitives_of(const ir::Program& program, const ir::FixedValue& value_of,
                          const Transforming& how,
                          std::vector<ir::Attribution>* in_order = nullptr);

/// The plan for `program`, and for any other of its structure whose slots have the same values,
/// apart from those for which `is_promoted` holds. That has an entry for each scalar binding. It
/// is for runs with these `plan_extents`.
Plan compile(const ir::Program& program, const std::vector<bool>& is_promoted,
             detail::DeviceKind device, const ir::PlanExtents& plan_extents = {},
             bool is_fast_math = false);

/// "sum at main.cpp:12", and "fold for sum at main.cpp:12".
std::string text_of(const ir::Attribution& where);
std::string title_of(const Launch& launch);

/// The steps, as text and for Graphviz.
std::string to_string(const Plan& plan, const ir::Bindings& bindings);
std::string to_dot(const Plan& plan);

} // namespace weft::compiler
