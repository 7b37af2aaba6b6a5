// The scalar work that binds variables: loops, and reads of arrays that are not stored, each of
// which computes the one element that it asks for.
#include "interpreter/evaluator.hpp"
#include "interpreter/sums.hpp"

// The cells and the nodes that these coroutines refer to outlive them.
// NOLINTBEGIN(cppcoreguidelines-avoid-reference-coroutine-parameters)
namespace weft::interpreter {

Task Evaluator::run(Cell& cell, const ir::Loop& loop) {
  co_yield loop.first;
  co_yield loop.limit;
  co_yield loop.initial;
  const std::int64_t limit = known_integer(loop.limit);
  Element state = known_element(loop.initial);
  for (std::int64_t counter = known_integer(loop.first); counter < limit; ++counter) {
    bind(loop.counter, detail::to_bits(counter));
    bind(loop.state, state);
    co_yield loop.test;
    if (known_integer(loop.test) == 0) break;
    co_yield loop.next;
    state = known_element(loop.next);
  }
  cell.leaves = state;
  cell.set_at = now_;
}

Task Evaluator::read_nested(Cell& cell, Coordinates index, const ir::Generate& generate) {
  co_yield generate.space.extents;
  check_index(cell, index, span_of(known_coordinates(generate.space.extents)));
  bind(generate.space.index, index);
  const ir::Expr& leaf =
      generate.element[static_cast<std::size_t>(cell.node->as<ir::Read>()->leaf)];
  co_yield leaf;
  set(cell, cell_of(*leaf).value);
}

/// A plain loop from left to right, where other folds bracket pairwise. Float sums go in blocks.
Task Evaluator::read_nested(Cell& cell, Coordinates index, const ir::Fold& fold) {
  const auto axis = static_cast<std::size_t>(fold.axis);
  co_yield fold.space.extents;
  Coordinates rows = known_coordinates(fold.space.extents);
  const std::int64_t length = rows[axis];
  rows.erase(rows.begin() + fold.axis);
  check_index(cell, index, span_of(rows));

  // Each leaf has its own read, and the reads of one row share one pass.
  Cell& row = *cell.operands.front();
  for (std::size_t kept = 0; kept != index.size(); ++kept) {
    const ir::Expr& variable = fold.space.index[kept < axis ? kept : kept + 1];
    if (bind(variable, detail::to_bits(index[kept]))) row.set_at = never;
  }
  if (!is_current(row)) {
    co_yield fold.seed;
    Element total = known_element(fold.seed);
    WideSums sums(fold.combine, 1);
    for (std::int64_t k = 0; k != length; ++k) {
      bind(fold.space.index[axis], detail::to_bits(k));
      co_yield fold.element;
      if (total.empty()) {
        total = known_element(fold.element);
        sums.take(0, total);
        continue;
      }
      if (k % (1 << ir::summed_block_bits) == 0) sums.take(0, total);
      bind(fold.combine.right, known_element(fold.element));
      bind(fold.combine.left, total);
      co_yield fold.combine.result;
      total = known_element(fold.combine.result);
    }
    row.leaves = sums.settled(0, total);
    row.set_at = now_;
  }
  set(cell, row.leaves[static_cast<std::size_t>(cell.node->as<ir::Read>()->leaf)]);
}

} // namespace weft::interpreter
// NOLINTEND(cppcoreguidelines-avoid-reference-coroutine-parameters)
