// A scan down a few columns is one flat scan, with a set of leaves for each column.
//
// In any other, each row is cut into chunks. A fold gives their totals, and a flat scan what comes
// before each. A recurrence then runs along all chunks at once.
#include "dsl/src/transform/outer_scans.hpp"

#include <algorithm>

#include "dsl/src/ops/sweep.hpp"
#include "dsl/src/transform/short_axes.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// A float sum of this many terms is accurate. A power of two would put all chunks in the same few
/// sets of a cache.
constexpr std::int64_t longest_chunk = 240;

Expr quotient_up(const Expr& count, const Expr& divisor) {
  return pick(count > 0, divided(Op::Div, count - 1, greatest(divisor, 1)) + 1, 0);
}

ArrayExprs in_chunks(const Scan& scan, Origin origin) {
  const int axis = scan.axis;
  const Exprs& extents = scan.space.extents;
  const Expr& length = extents[axis];
  const Expr chunks = quotient_up(length, index_literal(longest_chunk));
  const Expr chunk_length = greatest(quotient_up(length, chunks), 1);
  const auto cut_into = [&](const Expr& count) {
    return space_over(with_new_axis(with_axis(extents, axis, chunk_length), axis, count));
  };
  const auto steps_before = [&](const Space& cut) {
    return cut.index[axis] * chunk_length + cut.index[axis + 1];
  };
  // The last chunk repeats its last element until it is as long as the others.
  const auto index_in = [&](const Space& cut) {
    const Expr steps = least(steps_before(cut), length - 1);
    return with_axis(without_axis(cut.index, axis), axis,
                     scan.is_backward ? length - 1 - steps : steps);
  };
  const Types types = types_of(scan.element);
  const Combine function = as_function(scan.combine);
  const ArrayExpr terms = generate(origin, scan.space, scan.element);

  const Space whole = cut_into(greatest(chunks - 1, 0));
  const ArrayExpr totals =
      fold(origin, generate(origin, whole, read_inside(terms, index_in(whole))), axis + 1,
           traced(function, types), {});
  const Sweep across(origin, {axis, From::Left, function, {}, true}, totals, whole.extents[axis],
                     Sweep::Way::Flat);
  const ArrayExpr carries = across.scan(across.element(), {across.output(across.prefix())}).front();

  const Space cut = cut_into(chunks);
  const Expr& chunk = cut.index[axis];
  const Expr is_real = steps_before(cut) < length;
  const Exprs own = variables(types);
  const Exprs carry =
      read(origin, carries, with_axis(without_axis(cut.index, axis), axis, chunk - 1));
  const Exprs index = index_in(cut);
  Rewriter in_chunk;
  in_chunk.replace(joined<Expr>(scan.space.index, scan.prefix),
                   joined(index, select(chunk > 0, function(carry, own), own)));
  std::vector<Scan::Output> moved;
  for (const auto& [shape, keep, target, element] : scan.outputs)
    moved.push_back({shape, is_real && in_chunk(keep), in_chunk(target), in_chunk(element)});
  return make_parts(
      Recur{cut, joined(read_inside(terms, index), {(cut.index[axis + 1] == 0) | !is_real}),
            axis + 1, false, zeros(types), restarting(function, types), own, std::move(moved)},
      origin);
}

/// A sweep's outputs have the scan's last axes, and write each column in its own place.
ArrayExprs side_by_side(const Scan& scan, const ShortAxes& columns, Origin origin) {
  const Space rows = columns.outer(scan.space);
  const Space line = space_over(rows.extents);
  const Expr& step = line.index.front();
  Rewriter along;
  along.replace(rows.index, {scan.is_backward ? line.extents.front() - 1 - step : step});

  Scan flat{line, {}, columns.side_by_side(scan.combine), {}, {}};
  const Exprs element = columns.at_each(scan.space, scan.element);
  flat.element = along(element);
  flat.prefix = variables(types_of(element));
  std::vector<Exprs> held;
  for (const Scan::Output& output : scan.outputs) {
    const Exprs each = columns.at_each(scan.space, output.element);
    Exprs code;
    for (std::int64_t k = 0; k != columns.count(); ++k) {
      const auto nth = [&](const Exprs& all) {
        const std::int64_t size = std::ssize(all) / columns.count();
        return Exprs(all.begin() + k * size, all.begin() + (k + 1) * size);
      };
      code = joined(code, substitute(nth(each), scan.prefix, nth(flat.prefix)));
    }
    const Exprs extents = columns.outer(output.extents);
    const Expr row =
        extents.empty() ? index_literal(0) : std::get<Ravel>(output.target->form).index.front();
    flat.outputs.push_back(
        {extents, along(output.keep), along(row), along(held.emplace_back(code))});
  }
  ArrayExprs parts = make_parts(std::move(flat), origin);
  for (ArrayExpr& part : parts) part = columns.packed(part);
  return parts;
}

} // namespace

Program expand_outer_scans(const Program& program, const PlanExtents& extents, OuterScans which) {
  const auto is_outer_scan = [&](const Node& node) {
    const auto* part = node.as<Part>();
    const auto* scan = part != nullptr ? part->whole->as<Scan>() : nullptr;
    return scan != nullptr && scan->space.index.size() > 1 &&
           (which == OuterScans::All || node.is_nested);
  };
  if (std::ranges::none_of(program.nodes(), [&](const Node* node) { return is_outer_scan(*node); }))
    return program;
  KnownNumbers known(program, extents);
  std::unordered_map<const Node*, ArrayExprs> parts;
  return rewrite(program, is_outer_scan, [&](const Node& original, const Handle& copy) {
    const auto& [whole, number] = std::get<Part>(original.form);
    if (!parts.contains(whole.get())) {
      const ShortAxes columns(std::get<Scan>(whole->form).space.extents, known);
      const auto& scan = std::get<Scan>(std::get<Part>(copy->form).whole->form);
      const bool has_few_columns =
          !whole->is_nested && scan.axis == 0 && columns.rank() + 1 == scan.space.index.size() &&
          columns.count() * std::ssize(scan.element) <= most_combined_leaves;
      parts[whole.get()] = has_few_columns ? side_by_side(scan, columns, whole->origin)
                                           : in_chunks(scan, whole->origin);
    }
    return parts[whole.get()][number];
  });
}

} // namespace weft::ir
