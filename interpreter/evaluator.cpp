// The work list, and the scalar forms that bind no variable.
#include "interpreter/evaluator.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "dsl/src/ir/nested.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::interpreter {
namespace {

template <class Cells>
auto view_of(const Cells& cells) {
  return std::span(cells.data(), cells.size());
}

} // namespace

Evaluator::Evaluator(const ir::Program& program, const ir::Bindings& bindings, Make make)
    : program_(program), cells_(program.nodes().size()), make_(std::move(make)) {
  find_stored_arrays();
  for (const ir::Node* node : program.nodes()) {
    Cell& cell = cell_of(*node);
    cell.node = node;
    for (const ir::Node* variable : node->free) cell.free.push_back(&cell_of(*variable));
    if (!node->is_array()) {
      ir::for_each_operand(*node,
                           [&](const ir::Node& each) { cell.operands.push_back(&cell_of(each)); });
    }

    const auto* constant = node->as<ir::Constant>();
    const bool is_argument = program.number(*node) < program.parameters().size();
    if (constant != nullptr && constant->role == ir::Constant::Role::Literal) {
      set(cell, constant->value);
    } else if (constant != nullptr || is_argument || node->as<ir::Input>() != nullptr) {
      if (node->is_array()) cell.storage = bindings.arrays[program.binding(*node)];
      set(cell, node->is_array() ? 0 : bindings.scalars[program.binding(*node)]);
    }
  }
}

/// A `Vmap` is a plain loop over its rows, so what depends on no other variable is stored as it
/// would be outside.
void Evaluator::find_stored_arrays() {
  std::unordered_set<const ir::Node*> rows;
  for (const ir::Node* node : program_.nodes())
    if (const auto* vmap = node->as<ir::Vmap>()) rows.insert(vmap->rows.index.front().get());
  const auto is_fixed = [&](const ir::Node* variable) {
    return variable->as<ir::Variable>() == nullptr || rows.contains(variable);
  };
  for (const ir::Node* node : program_.nodes()) {
    if (!node->is_array()) continue;
    cell_of(*node).is_stored =
        !ir::is_elementwise(*node) || std::ranges::all_of(node->free, is_fixed);
    ir::for_each_operand(*node, [&](const ir::Node& operand) {
      if (operand.is_array()) cell_of(operand).is_stored = true;
    });
  }
}

// Values and their age.

bool Evaluator::is_current(const Cell& cell) {
  const auto is_older = [&](const Cell* variable) { return variable->set_at <= cell.set_at; };
  return cell.set_at != never && std::ranges::all_of(cell.free, is_older);
}

void Evaluator::set(Cell& cell, ir::Bits value) const {
  cell.value = value;
  cell.set_at = now_;
}

bool Evaluator::bind(const ir::Expr& variable, ir::Bits value) {
  Cell& cell = cell_of(*variable);
  if (cell.set_at != never && cell.value == value) return false;
  ++now_;
  set(cell, value);
  return true;
}

void Evaluator::bind(const ir::Exprs& variables, const Element& values) {
  for (std::size_t k = 0; k != variables.size(); ++k) bind(variables[k], values[k]);
}

void Evaluator::bind(const ir::Exprs& variables, const Coordinates& values) {
  for (std::size_t k = 0; k != variables.size(); ++k)
    bind(variables[k], detail::to_bits(values[k]));
}

void Evaluator::bind(const ir::ArrayExpr& parameter, ir::StoragePtr array) {
  Cell& cell = cell_of(*parameter);
  cell.storage = std::move(array);
  cell.set_at = ++now_;
}

std::int64_t Evaluator::known_integer(const ir::Expr& expr) {
  return static_cast<std::int64_t>(cell_of(*expr).value);
}

Element Evaluator::known_element(const ir::Exprs& leaves) {
  Element values;
  for (const ir::Expr& leaf : leaves) values.push_back(cell_of(*leaf).value);
  return values;
}

Coordinates Evaluator::known_coordinates(const ir::Exprs& exprs) {
  Coordinates values;
  for (const ir::Expr& expr : exprs) values.push_back(known_integer(expr));
  return values;
}

Coordinates Evaluator::known_coordinates(std::span<Cell* const> cells) {
  Coordinates values;
  for (const Cell* cell : cells) values.push_back(static_cast<std::int64_t>(cell->value));
  return values;
}

bool Evaluator::holds(const ir::Expr& condition) {
  Cell& cell = cell_of(*condition);
  evaluate(cell);
  return cell.value != 0;
}

Element Evaluator::element(const ir::Exprs& leaves) {
  for (const ir::Expr& leaf : leaves) evaluate(cell_of(*leaf));
  return known_element(leaves);
}

Coordinates Evaluator::coordinates(const ir::Exprs& exprs) {
  for (const ir::Expr& expr : exprs) evaluate(cell_of(*expr));
  return known_coordinates(exprs);
}

// The work list.

void Evaluator::step(Cell& /*cell*/, const NotScalarCode auto& /*form*/) {
  ir::internal_error("an array or an unbound variable is evaluated as a scalar");
}

/// This recurses, but only for an array that stands under a condition, or depends on the index of
/// the operation that reads it.
const ir::Storage& Evaluator::made(Cell& array) {
  constexpr int deepest = 128;
  if (is_current(array)) return *array.storage;
  if (++depth_ > deepest) {
    ir::raise(ir::ErrorKind::Unsupported, ir::attribute(array.node->origin),
              "the interpreter follows at most " + std::to_string(deepest) +
                  " conditions around array work in one scalar function");
  }
  const std::size_t waiting = std::exchange(waiting_, pending_.size());
  const ir::Origin operation = operation_;
  make_(*array.node);
  operation_ = operation;
  waiting_ = waiting;
  --depth_;
  return *array.storage;
}

void Evaluator::evaluate(Cell& root) {
  pending_.push_back(&root);
  while (pending_.size() != waiting_) {
    Cell& cell = *pending_.back();
    if (cell.task.is_under_way()) {
      resume(cell);
    } else if (is_current(cell)) {
      pending_.pop_back();
    } else {
      std::visit([&](const auto& form) { this->step(cell, form); }, cell.node->form);
    }
  }
}

bool Evaluator::have(std::span<Cell* const> cells) {
  const std::size_t depth = pending_.size();
  for (Cell* cell : std::views::reverse(cells))
    if (!is_current(*cell)) pending_.push_back(cell);
  return pending_.size() == depth;
}

void Evaluator::resume(Cell& cell) {
  cell.task.resume();
  if (!cell.task.is_under_way()) return;
  for (const ir::Expr& need : std::views::reverse(cell.task.needs()))
    pending_.push_back(&cell_of(*need));
}

/// The operation around a node is the innermost nested array that is being read, if there is one.
ir::Attribution Evaluator::blame(const Cell& failed) const {
  for (const Cell* cell : std::views::reverse(std::span(pending_).subspan(waiting_))) {
    const auto* read = cell->node->as<ir::Read>();
    if (cell != &failed && read != nullptr && cell->task.is_under_way())
      return ir::attribute(failed.node->origin, read->array->origin);
  }
  return ir::attribute(failed.node->origin, operation_);
}

// The forms.

void Evaluator::step(Cell& cell, const ir::Apply& apply) {
  const auto operands = view_of(cell.operands);
  if (apply.op == ir::Op::Select) {
    if (!have(operands.first(1))) return;
    const auto arm = operands.subspan(operands[0]->value != 0 ? 1 : 2, 1);
    if (have(arm)) set(cell, arm[0]->value);
    return;
  }
  if (!have(operands)) return;
  ir::Operands values{};
  std::ranges::transform(operands, values.begin(), &Cell::value);
  const ir::Type type = apply.operands.front()->type();
  set(cell, apply.op == ir::Op::Cast ? ir::cast(cell.node->type(), type, values[0])
                                     : ir::operate(apply.op, type, values));
}

void Evaluator::step(Cell& cell, const ir::Require& require) {
  const auto operands = view_of(cell.operands);
  const auto condition = operands.first(1);
  const auto value = operands.subspan(1, 1);
  const auto details = operands.subspan(2);
  if (!have(condition)) return;
  if (condition[0]->value != 0) {
    if (have(value)) set(cell, value[0]->value);
  } else if (have(details)) {
    ir::raise(require.complaint, blame(cell), span_of(known_coordinates(details)));
  }
}

void Evaluator::step(Cell& cell, const ir::Ravel& ravel) {
  const auto operands = view_of(cell.operands);
  if (!have(operands)) return;
  const Coordinates index = known_coordinates(operands.first(ravel.index.size()));
  const Coordinates extents = known_coordinates(operands.last(ravel.extents.size()));
  set(cell, detail::to_bits(position_of(index, span_of(extents))));
}

void Evaluator::step(Cell& cell, const ir::Unravel& unravel) {
  const auto operands = view_of(cell.operands);
  if (!have(operands)) return;
  const auto position = static_cast<std::int64_t>(operands[0]->value);
  const Coordinates index = index_at(position, span_of(known_coordinates(operands.subspan(1))));
  set(cell, detail::to_bits(index[static_cast<std::size_t>(unravel.axis)]));
}

void Evaluator::step(Cell& cell, const ir::Loop& loop) { cell.task = run(cell, loop); }

void Evaluator::step(Cell& cell, const ir::Project& project) {
  if (have(view_of(cell.operands)))
    set(cell, cell.operands.front()->leaves[static_cast<std::size_t>(project.leaf)]);
}

void Evaluator::step(Cell& cell, const ir::Read& read) {
  const auto subscripts = view_of(cell.operands).subspan(1);
  if (!have(subscripts)) return;
  const Coordinates index = known_coordinates(subscripts);
  if (cell.operands.front()->is_stored) {
    const ir::Storage& array = made(*cell.operands.front());
    check_index(cell, index, array.extents);
    set(cell, load(array, static_cast<std::size_t>(read.leaf), cell.node->type(),
                   position_of(index, array.extents)));
  } else if (const auto* fold = read.array->as<ir::Fold>()) {
    cell.task = read_nested(cell, index, *fold);
  } else {
    cell.task = read_nested(cell, index, std::get<ir::Generate>(read.array->form));
  }
}

void Evaluator::step(Cell& cell, const ir::ExtentOf& extent) {
  const ir::Storage& array = made(*cell.operands.front());
  set(cell, detail::to_bits(array.extents[static_cast<std::size_t>(extent.axis)]));
}

/// Reads that need no check get one too, since the compiled back ends rely on their promise.
void Evaluator::check_index(const Cell& read, const Coordinates& index,
                            detail::ExtentSpan extents) const {
  if (is_inside(index, extents)) return;
  ir::ensure(read.node->as<ir::Read>()->is_checked, "an unchecked read is inside its array");
  raise_outside(ir::read_outside, blame(read), index, extents);
}

} // namespace weft::interpreter
