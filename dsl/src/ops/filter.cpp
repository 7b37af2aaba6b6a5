// Results whose length depends on the data.
#include <utility>
#include <vector>

#include <weft/detail/sort.hpp>

#include "dsl/src/ops/order.hpp"
#include "dsl/src/ops/sweep.hpp"

namespace weft::detail {
namespace {

/// For each of `elements`, a vector of its values wherever in a rank-1 space `keep` holds.
ArrayExprs survivors(Origin origin, const Space& space, const Expr& keep,
                     const std::vector<Exprs>& elements) {
  ir::Compact compact{space, keep, {}};
  for (const Exprs& element : elements)
    compact.element.insert(compact.element.end(), element.begin(), element.end());
  const ArrayExprs parts = ir::make_parts(std::move(compact), origin);
  const Expr count = pick(space.extents.front() > 0, read_inside(parts[1], {}).front(), 0);

  ArrayExprs vectors;
  std::ptrdiff_t taken = 0;
  for (const Exprs& element : elements) {
    const Space front = space_over({count});
    const Exprs leaves = element_in(front, parts[0]);
    const auto first = leaves.begin() + std::exchange(taken, taken + std::ssize(element));
    vectors.push_back(generate(origin, front, {first, leaves.begin() + taken}));
  }
  return vectors;
}

Expr differ(const Exprs& a, const Exprs& b) {
  const auto differ_at = [&](std::size_t leaf) {
    const Type type = a[leaf]->type() == Type::F16 ? Type::F32 : a[leaf]->type();
    return convert(type, a[leaf]) != convert(type, b[leaf]);
  };
  Expr any = differ_at(0);
  for (std::size_t leaf = 1; leaf != a.size(); ++leaf) any = any | differ_at(leaf);
  return any;
}

ArrayExprs runs_of(Origin origin, const ArrayExpr& vector,
                   Expr (*are_apart)(const Exprs&, const Exprs&)) {
  const Space space = space_over(extents_of(vector));
  const Expr& position = space.index.front();
  const Exprs value = element_in(space, vector);
  const Expr starts_run = pick(apply(Op::Likely, position > 0),
                               are_apart(read(origin, vector, {position - 1}), value), 1);
  const ArrayExprs runs = survivors(origin, space, starts_run, {value, {position}});

  const ArrayExpr& starts = runs[1];
  const Space each = space_over(extents_of(starts));
  const Expr next = each.index.front() + 1;
  const Expr end = pick(apply(Op::Likely, next < each.extents.front()),
                        read(origin, starts, {next}).front(), space.extents.front());
  return {runs[0], generate(origin, each, {end - element_in(each, starts).front()})};
}

} // namespace

ArrayExpr owners(Origin origin, const ArrayExpr& offsets, const Expr& total) {
  const Space space = space_over({size_of(offsets) - 1});
  const Expr& owner = space.index.front();
  const Expr start = read_inside(offsets, {owner}).front();
  const Expr has_elements = start < read_inside(offsets, {owner + 1}).front();
  const ArrayExpr zeros = generate(origin, space_over({total}), {index_literal(0)});
  return running(
      origin, Op::Max,
      permute(origin, zeros, space, {owner}, has_elements, {start}, keep_left({Type::I64})));
}

ArrayExpr compact(Origin origin, Space space, const Expr& keep, Exprs element) {
  element.push_back(keep);
  const ArrayExpr flagged = flatten(origin, generate(origin, std::move(space), std::move(element)));
  const Space flat = space_over(extents_of(flagged));
  const Exprs leaves = element_in(flat, flagged);
  return survivors(origin, flat, leaves.back(), {Exprs(leaves.begin(), leaves.end() - 1)}).front();
}

ArrayExpr expand(Origin origin, const ArrayExpr& counts,
                 const std::function<Exprs(const Exprs& x, const Expr& k)>& get,
                 const ArrayExpr& vector) {
  const ArrayExpr offsets =
      offsets_from(origin, counts, {ir::ErrorKind::Shape, "element {} has the negative count {}"});
  const Space space = checked_space(origin, read(origin, offsets, {size_of(counts)}));
  const Exprs owner = element_in(space, owners(origin, offsets, space.extents.front()));
  const Expr k = space.index.front() - read(origin, offsets, owner).front();
  return generate(origin, space, get(read(origin, vector, owner), k));
}

ArrayExprs run_lengths(Origin origin, const ArrayExpr& vector) {
  return runs_of(origin, vector, differ);
}

ArrayExprs unique(Origin origin, const ArrayExpr& keys) {
  return runs_of(origin, sort_together(origin, {keys}, 0).front(),
                 [](const Exprs& a, const Exprs& b) {
                   return ordinal_of(a.front()) != ordinal_of(b.front());
                 });
}

} // namespace weft::detail
