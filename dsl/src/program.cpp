// One depth-first walk, on an explicit stack, numbers the nodes and writes the structure's key.
// There a node is followed by its operands, and one that was seen before is only its number.
#include "dsl/src/program.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/foreign.hpp"

namespace weft::ir {
namespace {

constexpr std::size_t typical_size = 128;
/// Stands in the key where the number of a form otherwise does.
constexpr auto seen_before = static_cast<std::uint8_t>(std::variant_size_v<Form>);

void append_attributes(Key& key, const Form& form) {
  std::visit(Overloaded{
                 [&](const Constant& x) {
                   key.add(x.role);
                   if (x.role == Constant::Role::Literal) key.add(x.value);
                 },
                 [&](const Apply& x) { key.add(x.op); },
                 [&](const Require& x) { key.add(x.complaint.format); },
                 [&](const Unravel& x) { key.add(x.axis); },
                 [&](const Project& x) { key.add(x.leaf); },
                 [&](const Read& x) { key.add(x.leaf, x.is_checked); },
                 [&](const ExtentOf& x) { key.add(x.axis); },
                 [&](const Generate& x) { key.add(x.must_store); },
                 [&](const Fold& x) { key.add(x.axis); },
                 [&](const FoldSegments& x) { key.add(x.seeds_on_right); },
                 [&](const Foreign& x) {
                   key.add(x.functions->host != nullptr, x.functions->device != nullptr);
                 },
                 [&](const Scan& x) { key.add(x.outputs.size()); },
                 [&](const Part& x) { key.add(x.number); },
                 [](const auto&) {},
             },
             form);
}

void check_nesting(const Node& array) {
  const auto* generate = array.as<Generate>();
  if (array.as<Fold>() != nullptr || (generate != nullptr && !generate->must_store)) return;
  raise(ErrorKind::Unsupported, attribute(array.origin),
        "this operation depends on a parameter of the scalar function around it, where only "
        "reductions over generated, mapped, zipped, gathered or sliced arrays can run; move it out "
        "of the function and give its arrays one more axis, or write it as a for_loop");
}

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
  const auto push_list = [&]<class H>(const std::vector<H>& operands) {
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
      describe(node);
      const auto first_operand = std::ssize(stack);
      for_each_field(node.form, Overloaded{push, push_list});
      std::reverse(stack.begin() + first_operand, stack.end());
    }
  }
}

void Program::add(const Node& node) {
  if (node.is_array() && node.is_nested) check_nesting(node);
  numbers_.add(&node);
  nodes_.push_back(&node);
  positions_.push_back(bind(node));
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
  structure_.add(static_cast<std::uint8_t>(node.form.index()), static_cast<std::int8_t>(rank),
                 static_cast<std::uint32_t>(leaves.size()), has_origin);
  for (const Type leaf : leaves) structure_.add(leaf);
  // A plan's messages name the user's lines, so programs from different lines do not share one.
  if (has_origin) structure_.add(operation, location.line());
  if (location.line() != 0) structure_.add(location.file_name());
  append_attributes(structure_, node.form);
}

} // namespace weft::ir
