// One depth-first walk, on an explicit stack, numbers the nodes and writes the structure's key.
// There a node is followed by its operands, and one that was seen before is only its number.
#include "dsl/src/ir/program.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/foreign.hpp"

namespace weft::ir {
namespace {

constexpr std::size_t typical_size = 128;
/// Stands in the key where the number of a form otherwise does.
constexpr auto seen_before = static_cast<std::uint8_t>(std::variant_size_v<Form>);

/// Adds to the key whatever a plan may depend on. The rest is a binding.
struct AttributeKey {
  Key& key;

  void operator()(const Label& label) const { key.add(label.number); }
  void operator()(const Constant& constant) const {
    key.add(constant.role);
    if (constant.role == Constant::Role::Literal) key.add(constant.value);
  }
  void operator()(const Complaint& complaint) const { key.add(complaint.kind, complaint.format); }
  void operator()(const StoragePtr& /*array*/) const {}
  void operator()(const std::shared_ptr<const ForeignFunctions>& functions) const {
    key.add(functions->host != nullptr, functions->device != nullptr);
  }
  void operator()(const auto& plain_value) const { key.add(plain_value); }
};

void check_closed(const Node& result, const std::vector<Handle>& parameters) {
  for (const Node* variable : result.free) {
    if (std::ranges::count(parameters, variable, &Handle::get) != 0) continue;
    raise(ErrorKind::Unsupported, attribute(result.origin),
          "a value that depends on a function's parameter is used outside that function; return "
          "it from the function instead of keeping it in a captured variable");
  }
}

} // namespace

Program::Program(std::vector<Handle> parameters, ArrayExprs results)
    : parameters_(std::move(parameters)), results_(std::move(results)) {
  add_all();
}

Program::Program(const Program& original, ArrayExprs results)
    : Program(original.parameters_, std::move(results)) {
  for (std::size_t number = 0; number != nodes_.size(); ++number) {
    const Node& node = *nodes_[number];
    if (const auto* foreign = node.as<Foreign>()) {
      const auto& functions = original.bindings_.functions;
      positions_[number] = std::ranges::find(functions, foreign->functions) - functions.begin();
    } else if (original.numbers_.find(&node)) {
      positions_[number] = original.binding(node);
    } else {
      const auto* constant = node.as<Constant>();
      ensure(node.as<Input>() == nullptr &&
                 (constant == nullptr || constant->role == Constant::Role::Literal),
             "a rewrite adds no binding");
    }
  }
  inputs_ = original.inputs_;
  bindings_ = original.bindings_;
  slots_ = original.slots_;
  host_extents_ = original.host_extents_;
}

void Program::add_all() {
  nodes_.reserve(typical_size);
  positions_.reserve(typical_size);
  slots_.reserve(typical_size);
  structure_.add(parameters_.size());
  for (const Handle& parameter : parameters_) add_graph(*parameter);
  for (const ArrayExpr& result : results_) {
    check_closed(*result, parameters_);
    add_graph(*result);
  }
}

void Program::add_graph(const Node& root) {
  struct Visit {
    const Node* node;
    bool has_operands_added;
  };
  boost::container::small_vector<Visit, 2 * typical_size> stack{{&root, false}};
  const auto push = [&](const Handle& operand) { stack.push_back({operand.get(), false}); };
  const auto push_list = [&]<class H>(const detail::List<H>& operands) {
    structure_.add(static_cast<std::uint32_t>(operands.size()));
    for (const H& operand : operands) push(operand);
  };
  while (!stack.empty()) {
    const Node& node = *stack.back().node;
    if (std::exchange(stack.back().has_operands_added, true)) {
      add(node);
      stack.pop_back();
    } else if (const auto known = numbers_.find(&node)) {
      structure_.add(seen_before, *known);
      stack.pop_back();
    } else {
      const auto first_operand = std::ssize(stack);
      for_each_field(
          node.form,
          [&](FieldRole /*role*/, const auto& field) { Overloaded{push, push_list}(field); },
          AttributeKey{structure_});
      describe(node);
      std::reverse(stack.begin() + first_operand, stack.end());
    }
  }
}

void Program::add(const Node& node) {
  numbers_.add(&node);
  nodes_.push_back(&node);
  positions_.push_back(bind(node));
  highest_rank_ = std::max(highest_rank_, node.signature.rank);
  if (const auto* composite = node.as<Composite>()) has_solver_ |= composite->is_solver();
  has_nested_fold_ |= node.is_nested && node.as<Fold>() != nullptr;
  if (node.as<Input>() != nullptr) structure_.add(positions_.back());
}

std::uint32_t Program::bind(const Node& node) {
  const auto next_array = static_cast<std::uint32_t>(bindings_.arrays.size());
  const auto next_scalar = static_cast<std::uint32_t>(bindings_.scalars.size());
  if (const auto* input = node.as<Input>()) {
    const auto [entry, is_new] = inputs_.try_emplace(input->storage.get(), next_array);
    if (is_new) bindings_.arrays.push_back(input->storage);
    return entry->second;
  }
  if (const auto* foreign = node.as<Foreign>()) {
    bindings_.functions.push_back(foreign->functions);
    return static_cast<std::uint32_t>(bindings_.functions.size() - 1);
  }
  if (const auto* constant = node.as<Constant>()) {
    if (constant->role == Constant::Role::Slot) slots_.push_back(next_scalar);
    if (constant->role == Constant::Role::Extent) host_extents_.push_back(next_scalar);
    if (constant->role != Constant::Role::Literal) bindings_.scalars.push_back(constant->value);
  } else if (nodes_.size() <= parameters_.size()) {
    if (node.is_array()) bindings_.arrays.emplace_back();
    if (!node.is_array()) bindings_.scalars.emplace_back();
  }
  return node.is_array() ? next_array : next_scalar;
}

void Program::describe(const Node& node) {
  const auto& [leaves, rank] = node.signature;
  const auto& [operation, location] = node.origin;
  const bool has_origin = *operation != '\0' || location.line() != 0;
  structure_.add(static_cast<std::int8_t>(rank), static_cast<std::uint32_t>(leaves.size()),
                 has_origin);
  for (const Type leaf : leaves) structure_.add(leaf);
  // A plan's messages name the user's lines, so programs from different lines do not share one.
  if (has_origin) structure_.add(operation, location.line());
  if (location.line() != 0) structure_.add(location.file_name());
}

} // namespace weft::ir
