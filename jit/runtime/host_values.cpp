#include "jit/runtime/host_values.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft::jit {

using compiler::Kind;
using compiler::Value;

/// Each instruction goes right after the last symbol that it depends on. So a trip that changes its
/// counter does not compute again what follows from the extents alone.
HostCode::HostCode(const compiler::Plan& planned) : plan(planned) {
  std::vector<std::size_t> last_symbol(plan.graph.size());
  for (std::size_t k = 0; k != last_symbol.size(); ++k) {
    const compiler::GraphNode& node = plan.graph[static_cast<Value>(k)];
    if (node.kind == Kind::Apply) {
      for (const Value operand : node.operands)
        last_symbol[k] = std::max(last_symbol[k], last_symbol[position(operand)]);
    } else if (node.kind != Kind::Constant) {
      last_symbol[k] = k;
    }
    slots.push_back({node.type, 0});
    constants.push_back(node.kind == Kind::Constant ? node.immediate : 0);
  }
  std::vector<std::size_t> order(last_symbol.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return last_symbol[k]; });
  for (const std::size_t k : order) {
    const auto value = static_cast<Value>(k);
    if (plan.graph[value].kind == Kind::Apply) instructions.emplace_back(plan.graph, value);
    slots[k].needs = static_cast<std::uint32_t>(instructions.size());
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
  boost::container::small_vector<ir::Bits, 16> numbers(step.symbols.size(),
                                                       boost::container::default_init);
  for (std::size_t k = 0; k != numbers.size(); ++k) numbers[k] = bits(step.symbols[k].from);
  for (std::size_t k = 0; k != numbers.size(); ++k) set_own(step.symbols[k].to, numbers[k]);
  for (HostValues& other : whole_) other.assign(step);
}

void HostValues::evaluate_until(std::size_t end) {
  compiler::evaluate({code_->instructions.data() + done_, end - done_}, values_.data());
  done_ = end;
}

std::vector<std::int64_t> HostValues::integers(const compiler::Values& values) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(values.size());
  for (const Value value : values) numbers.push_back(integer(value));
  return numbers;
}

} // namespace weft::jit
