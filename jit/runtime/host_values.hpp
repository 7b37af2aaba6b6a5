#pragma once

#include <cstdint>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "compiler/graph/evaluate.hpp"
#include "compiler/plan/plan.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::jit {

/// A plan's graph, laid out for each run to evaluate quickly.
struct HostCode {
  explicit HostCode(const compiler::Plan& planned);

  struct Slot {
    ir::Type type;
    std::uint32_t needs; ///< How many instructions come no later than it.
  };

  const compiler::Plan& plan;
  std::vector<compiler::Instruction> instructions;
  std::vector<Slot> slots;         ///< By position in the graph.
  std::vector<ir::Bits> constants; ///< Likewise; 0 for the rest.
};

/// The values of a plan's graph during one run. Its symbols are in the order of the steps and its
/// operations are total, so evaluating all instructions up to a node is both right and cheap.
class HostValues {
public:
  /// `whole` is as in an `ir::Request`.
  HostValues(const HostCode& code, const ir::Bindings& bindings,
             const ir::Bindings* whole = nullptr);

  /// The values for `whole`, if there is one.
  HostValues* whole() { return whole_.empty() ? nullptr : whole_.data(); }

  void set(compiler::Value symbol, ir::Bits value);
  /// Sets several symbols at once.
  void assign(const compiler::Assign& step);

  ir::Bits bits(compiler::Value value) {
    if (const std::size_t needs = code_->slots[position(value)].needs; done_ < needs)
      evaluate_until(needs);
    return values_[position(value)];
  }
  std::int64_t integer(compiler::Value value) {
    return ir::integer_value(code_->slots[position(value)].type, bits(value));
  }
  std::vector<std::int64_t> integers(const compiler::Values& values);

private:
  void set_own(compiler::Value symbol, ir::Bits value);
  void evaluate_until(std::size_t end);

  const HostCode* code_;
  boost::container::small_vector<ir::Bits, 128> values_;
  std::size_t done_ = 0;          ///< Instructions.
  std::vector<HostValues> whole_; ///< At most one.
};

} // namespace weft::jit
