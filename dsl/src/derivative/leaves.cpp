#include "dsl/src/derivative/leaves.hpp"

#include <algorithm>
#include <utility>

namespace weft::ir {

using namespace detail;

Expr plus(const Expr& a, const Expr& b) {
  if (is_zero(a) || is_zero(b)) return is_zero(a) ? b : a;
  return a + b;
}

Exprs plus(Exprs a, const Exprs& b) {
  a.resize(std::max(a.size(), b.size()));
  for (std::size_t k = 0; k != b.size(); ++k) a[k] = plus(a[k], b[k]);
  return a;
}

Exprs only_if(const Expr& condition, Exprs values) {
  for (Expr& value : values)
    if (condition.get() != nullptr && !is_zero(value)) value = pick(condition, value, 0);
  return values;
}

Expr both(const Expr& a, const Expr& b) {
  if (a.get() == nullptr || b.get() == nullptr) return a.get() == nullptr ? b : a;
  return a && b;
}

Mask either(Mask a, const Mask& b) {
  a.resize(std::max(a.size(), b.size()));
  for (std::size_t k = 0; k != b.size(); ++k) a[k] = a[k] || b[k];
  return a;
}

Exprs spread_out(const Exprs& values, const Mask& mask, std::size_t first) {
  Exprs all;
  for (const bool is_present : mask) all.push_back(is_present ? values[first++] : Expr());
  return all;
}

Leaves spread_out(const ArrayExpr& array, const Mask& mask, std::size_t first) {
  Leaves all;
  for (const bool is_present : mask)
    all.push_back(is_present ? Leaf{array, static_cast<int>(first++)} : Leaf{});
  return all;
}

Types slope_types(const Signature& signature, const Mask& mask) {
  Types types;
  for (const Type type : picked(signature.leaves, mask)) types.push_back(slope_type(type));
  return types;
}

Exprs filled(Exprs values, const Types& types) {
  values.resize(types.size());
  for (std::size_t k = 0; k != types.size(); ++k)
    values[k] = is_zero(values[k]) ? literal(types[k], 0) : convert(types[k], values[k]);
  return values;
}

Leaves leaves_from(const Exprs& values, const std::function<ArrayExpr(const Exprs&)>& make) {
  const Mask mask = present_in(values);
  return any(mask) ? spread_out(make(picked(values, mask)), mask) : Leaves(values.size());
}

Leaves generated(Origin origin, const Space& space, const Exprs& values) {
  return leaves_from(
      values, [&](const Exprs& element) { return rebound(generate(origin, space, element)); });
}

ArrayExpr packed(Origin origin, const Leaves& leaves, const Types& types, const Exprs& extents) {
  bool is_whole = !is_zero(leaves.front()) && types_of(leaves.front().array) == types;
  for (int k = 0; k != std::ssize(leaves); ++k)
    is_whole &= leaves[k].array.get() == leaves.front().array.get() && leaves[k].number == k;
  if (is_whole) return leaves.front().array;
  const Space space = space_over(extents);
  return generate(origin, space, filled(values_at(leaves, space.index), types));
}

Leaves as_derivative(Origin origin, const ArrayExpr& array) {
  const Types types = slope_types(array->signature, Mask(array->signature.leaves.size(), true));
  const ArrayExpr wide = types == types_of(array) ? array : convert_leaves(origin, array, types);
  Leaves leaves;
  for (const Type type : types)
    leaves.push_back(is_float(type) ? Leaf{wide, static_cast<int>(leaves.size())} : Leaf{});
  return leaves;
}

Exprs values_at(const Leaves& leaves, const Exprs& index) {
  Exprs values;
  for (const auto& [array, number] : leaves) {
    if (array.get() == nullptr) {
      values.push_back({});
      continue;
    }
    const auto* map = array->as<Generate>();
    const Node* element = map != nullptr && !map->must_store ? map->element[number].get() : nullptr;
    const auto* source = element != nullptr ? element->as<Read>() : nullptr;
    const bool is_view = source != nullptr && !source->is_checked &&
                         !depends_on_any(*source->array, map->space.index);
    values.push_back(
        is_view ? substitute({map->element[number]}, map->space.index, index).front()
                : make_scalar(array->signature.leaves[number], Read{array, number, index, false}));
  }
  return values;
}

Exprs checked_values_at(Origin origin, const Leaves& leaves, const Exprs& index) {
  Exprs values;
  for (const Leaf& leaf : leaves)
    values.push_back(is_zero(leaf) ? Expr() : read(origin, leaf.array, index)[leaf.number]);
  return values;
}

Mask needed_leaves(Exprs roots, const std::vector<Exprs>& variables, const Exprs& results) {
  Mask is_needed(results.size());
  for (std::size_t next = 0; next != roots.size(); ++next) {
    for (std::size_t k = 0; k != results.size() && !is_zero(roots[next]); ++k) {
      const auto is_used = [&](const Exprs& list) { return depends_on(*roots[next], *list[k]); };
      if (is_needed[k] || std::ranges::none_of(variables, is_used)) continue;
      is_needed[k] = true;
      roots.push_back(results[k]);
    }
  }
  return is_needed;
}

} // namespace weft::ir
