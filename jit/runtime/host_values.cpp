#include "jit/runtime/host_values.hpp"

#include <algorithm>
#include <utility>

#include "compiler/graph/evaluate.hpp"

namespace weft::jit {

using compiler::Kind;
using compiler::Value;

HostCode::HostCode(const compiler::Plan& planned) : plan(planned) {
  for (std::size_t k = 0; k != plan.graph.size(); ++k) {
    const compiler::GraphNode& node = plan.graph[static_cast<Value>(k)];
    if (node.kind == Kind::Apply) {
      const auto& operands = node.operands;
      instructions.push_back({static_cast<Value>(k),
                              node.op,
                              node.type,
                              plan.graph.type(operands[0]),
                              {operands[0], operands[operands.size() / 2], operands.back()}});
    }
    slots.push_back({node.type, static_cast<std::uint32_t>(instructions.size())});
    constants.push_back(node.kind == Kind::Constant ? node.immediate : 0);
  }
}

HostValues::HostValues(const HostCode& code, const ir::Bindings& bindings,
                       const ir::Bindings* whole)
    : code_(&code), values_(code.constants.size(), boost::container::default_init) {
  std::ranges::copy(code.constants, values_.data());
  const compiler::Plan& plan = code.plan;
  for (const auto& [binding, symbol] : plan.scalar_inputs) set(symbol, bindings.scalars[binding]);
  for (const auto& [binding, array] : plan.array_inputs) {
    for (std::size_t axis = 0; axis != array.extents.size(); ++axis)
      set(array.extents[axis], static_cast<ir::Bits>(bindings.arrays[binding]->extents[axis]));
  }
  if (whole != nullptr) whole_.emplace_back(code, *whole);
}

void HostValues::set(Value symbol, ir::Bits value) {
  set_own(symbol, value);
  for (HostValues& other : whole_) other.set(symbol, value);
}

void HostValues::set_own(Value symbol, ir::Bits value) {
  if (std::exchange(values_[position(symbol)], value) == value) return;
  done_ = std::min<std::size_t>(done_, code_->slots[position(symbol)].needs);
}

void HostValues::assign(const compiler::Assign& step) {
  boost::container::small_vector<ir::Bits, 16> numbers;
  for (const auto& move : step.symbols) numbers.push_back(bits(move.from));
  for (std::size_t k = 0; k != numbers.size(); ++k) set_own(step.symbols[k].to, numbers[k]);
  for (HostValues& other : whole_) other.assign(step);
}

void HostValues::evaluate_until(std::size_t end) {
  const auto at = [&](Value value) -> ir::Bits& { return values_[position(value)]; };
  for (; done_ != end; ++done_) {
    const auto& [result, op, type, operand_type, operands] = code_->instructions[done_];
    at(result) = compiler::evaluate(op, type, operand_type,
                                    std::array{at(operands[0]), at(operands[1]), at(operands[2])});
  }
}

std::vector<std::int64_t> HostValues::integers(const compiler::Values& values) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(values.size());
  for (const Value value : values) numbers.push_back(integer(value));
  return numbers;
}

} // namespace weft::jit
