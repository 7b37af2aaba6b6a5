// A read of a fused array becomes a copy of its element, one for each index. Under a read that is
// checked, the element's own reads are checked too, as a back end may evaluate them wherever the
// index is. The copying recurses, but only as deep as placing lets a kernel grow.
#include "ranks/fusion.hpp"

#include "dsl/src/ir/notation.hpp"

namespace weft::ranks {

using namespace detail;

Expr is_inside(const Exprs& index, const Exprs& extents) {
  Expr inside = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != index.size(); ++axis)
    inside = inside & in_bounds(index[axis], extents[axis]);
  return inside;
}

Expr if_inside(Origin origin, ir::Complaint complaint, const Exprs& index, const Exprs& extents,
               const Expr& value) {
  return require(origin, is_inside(index, extents), value, complaint,
                 shape_details(index, extents));
}

Fusion::Fusion(const ir::Program& program, std::function<bool(const Node&)> is_fused,
               const ir::FixedValue& literal_for)
    : is_fused_(std::move(is_fused)) {
  for (const Node* node : program.nodes()) {
    if (node->is_nested || node->is_array()) continue;
    const auto* constant = node->as<ir::Constant>();
    const auto* extent = node->as<ir::ExtentOf>();
    const auto* part = extent != nullptr ? extent->array->as<ir::Part>() : nullptr;
    bool changes = node->as<ir::Loop>() != nullptr;
    ir::for_each_operand(*node, [&](const Node& operand) {
      changes |= scalars_.contains(&operand) || is_fused_(operand);
    });
    if (constant != nullptr && constant->role == ir::Constant::Role::Slot) {
      if (const auto value = literal_for(*node)) scalars_[node] = literal(node->type(), *value);
    } else if (part != nullptr && part->whole->as<ir::Compact>() != nullptr) {
      // The ranks hold only what was kept.
      scalars_[node] = (*this)(part->whole->as<ir::Compact>()->space.extents.front());
    } else if (changes) {
      Handle copy = (*rewriter_for(node, {}, false))(Handle(node));
      scalars_[node] = std::move(copy);
    }
  }
}

Expr Fusion::operator()(const Expr& scalar) const {
  const auto changed = scalars_.find(scalar.get());
  return changed != scalars_.end() ? Expr(changed->second.get()) : scalar;
}

Exprs Fusion::operator()(Exprs scalars) const {
  for (Expr& scalar : scalars) scalar = (*this)(scalar);
  return scalars;
}

ArrayExpr Fusion::fused(const Node& array) {
  ArrayExpr copy = (*rewriter_for(&array, {}, false))(ArrayExpr(&array));
  elements_.clear();
  return copy;
}

std::unique_ptr<ir::Rewriter> Fusion::rewriter_for(const Node* root, Origin origin,
                                                   bool is_checked) {
  const auto enters = [this, root](const Node& node) {
    return &node == root || scalars_.contains(&node) ||
           (node.is_nested && node.as<ir::Variable>() == nullptr);
  };
  const auto rule = [this, origin, is_checked](const Node& /*original*/, Handle copy) -> Handle {
    const auto* read = copy->as<ir::Read>();
    if (read == nullptr && copy->as<ir::Require>() == nullptr) return copy;
    // A message names the operation that the code came from.
    const auto& [operation, location] = copy->origin;
    ir::Form form = copy->form;
    const bool must_check = read != nullptr && is_checked && !read->index.empty();
    if (must_check && !is_fused_(*read->array)) std::get<ir::Read>(form).is_checked = true;
    const Expr named = ir::make_scalar(copy->signature, std::move(form),
                                       {*operation != '\0' ? operation : origin.operation,
                                        location.line() != 0 ? location : origin.location});
    return read != nullptr && is_fused_(*read->array) ? inlined(*named, must_check) : named;
  };
  auto rewriter = std::make_unique<ir::Rewriter>(enters, rule);
  rewriter->follow(scalars_);
  return rewriter;
}

Expr Fusion::inlined(const Node& read, bool is_checked) {
  const auto& [array, leaf, index, has_own_check] = std::get<ir::Read>(read.form);
  const auto& [space, element, must_store] = std::get<ir::Generate>(array->form);
  is_checked |= has_own_check;
  const std::tuple key{array.get(), ir::nodes_of(index), is_checked};
  if (!elements_.contains(key)) {
    const auto copy = rewriter_for(nullptr, array->origin, is_checked);
    copy->replace(space.index, index);
    Exprs leaves = (*copy)(element);
    elements_[key] = {index, std::move(leaves)};
  }
  const Expr& value = elements_.at(key).leaves[leaf];
  return has_own_check
             ? if_inside(read.origin, ir::read_outside, index, (*this)(space.extents), value)
             : value;
}

} // namespace weft::ranks
