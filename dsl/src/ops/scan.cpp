// Every scan of whole rows is one sweep.
#include "dsl/src/ops/sweep.hpp"

namespace weft::detail {
namespace {

/// `Whole` and `Split`, which take in the seed and then all of a row.
ArrayExprs scan_seed_and_row(Origin origin, ScanKind kind, const Accumulation& how,
                             const ArrayExpr& array) {
  const Exprs extents = extents_of(array);
  const Expr& length = extents[how.axis];
  const Exprs longer = checked_space(origin, with_axis(extents, how.axis, length + 1)).extents;
  const Sweep sweep(origin, how, array, longer[how.axis]);
  const bool is_from_left = how.from == From::Left;
  const Expr& column = sweep.column();
  const Exprs taken =
      select(sweep.has_previous(), sweep.element_at(is_from_left ? column - 1 : column), how.seed);
  if (kind == ScanKind::Whole) return sweep.scan(taken, {sweep.output(sweep.prefix())});
  const Expr target = is_from_left ? column : column - 1;
  return sweep.scan(
      taken, {sweep.output_at(target, length, sweep.prefix(), sweep.has_next()), sweep.totals()});
}

ArrayExprs scan_rows(Origin origin, ScanKind kind, const Accumulation& how,
                     const ArrayExpr& array) {
  if (kind == ScanKind::Whole || kind == ScanKind::Split)
    return scan_seed_and_row(origin, kind, how, array);
  const Sweep sweep(origin, how, array, extents_of(array)[how.axis]);
  if (kind == ScanKind::Pre) {
    return sweep.scan(select(sweep.has_previous(), sweep.previous_element(), how.seed),
                      {sweep.output(sweep.prefix())});
  }
  return sweep.scan(seeded_at(!sweep.has_previous(), how, sweep.element()),
                    {sweep.output(sweep.prefix())});
}

} // namespace

ArrayExprs scan(Origin origin, ScanKind kind, const Accumulation& how, const ArrayExpr& array) {
  ArrayExprs body = accumulate(origin, how, array, Rows::Whole,
                               [&](const Accumulation& chosen, const ArrayExpr& terms) {
                                 return scan_rows(origin, kind, chosen, terms);
                               });
  const ir::Composite::ScanAlongAxis operation{how.axis, how.from, kind};
  return ir::make_parts(ir::Composite{operation, {array}, std::move(body)}, origin);
}

} // namespace weft::detail
