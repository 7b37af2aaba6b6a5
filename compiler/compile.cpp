#include "compiler/compile.hpp"

#include "compiler/passes.hpp"
#include "compiler/stage/lower.hpp"
#include "dsl/src/derivative/expand.hpp"
#include "dsl/src/run/log.hpp"
#include "dsl/src/transform/associativity.hpp"
#include "dsl/src/transform/expand.hpp"
#include "dsl/src/transform/nesting.hpp"
#include "dsl/src/transform/outer_products.hpp"
#include "dsl/src/transform/unroll.hpp"

namespace weft::compiler {

ir::Program primitives_of(const ir::Program& program, const ir::FixedValue& value_of,
                          const Transforming& how, std::vector<ir::Attribution>* in_order) {
  const auto& [device, plan_extents, is_fast_math, scans] = how;
  const ir::Program decided = ir::expand_derivatives(
      ir::choose_bracketing(program, value_of, in_order), value_of, plan_extents);
  const ir::Program flat =
      ir::flatten_nesting(ir::expand_composites(decided, plan_extents, device, scans), device);
  return ir::expand_composites(ir::hoist_from_indices(ir::unnest_products(flat, is_fast_math),
                                                      plan_extents, value_of, device),
                               {}, device, scans);
}

Plan compile(const ir::Program& program, const std::vector<bool>& is_promoted,
             detail::DeviceKind device, const ir::PlanExtents& plan_extents, bool is_fast_math) {
  static const bool verifies = ir::is_switched_on("WEFT_VERIFY_PLANS");
  std::vector<ir::Attribution> in_order;
  const auto value_of = [&](const ir::Node& constant) {
    return fixed_value(program, is_promoted, constant);
  };
  const ir::Program primitive =
      primitives_of(program, value_of, {device, plan_extents, is_fast_math}, &in_order);
  Plan plan = ir::has_short_axes(primitive, plan_extents)
                  ? stage_arrays(ir::unroll_short_axes(primitive, plan_extents, value_of, device),
                                 is_promoted, device, plan_extents)
                  : stage_arrays(primitive, is_promoted, device);
  plan.in_order = std::move(in_order);
  plan.is_fast_math = is_fast_math;
  for (const auto pass :
       {unify_extents, hoist_scalars, drop_dead_stores, order_stages, merge_stages,
        drop_dead_stores, fuse_rows, drop_dead_stores, choose_orders, find_contractions, group_rows,
        update_in_place, extract_kernels, add_lifetimes, keep_host_values}) {
    if (verifies) verify(plan);
    pass(plan);
  }
  return plan;
}

} // namespace weft::compiler
