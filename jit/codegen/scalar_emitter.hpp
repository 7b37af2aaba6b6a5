// A kernel's scalar code as LLVM IR, for any number of lanes.
#pragma once

#include <optional>

#include <vector>

#include "compiler/plan/kernel.hpp"
#include "jit/codegen/lanes.hpp"

namespace weft::jit {

/// What a kernel was launched with.
struct KernelInputs {
  Pointer latch;
  Regs arguments = {};
  std::map<std::uint64_t, Reg> reciprocals = {}; ///< By the number of the divisor's argument.
  Pointers buffers = {};
  std::vector<bool> is_reread = {}; ///< For each buffer: the kernel both writes and reads it.
  bool are_buffers_aligned = false; ///< Those that it reads.
  bool streams_stores = false;
  int buffer_alignment = 64; ///< In bytes: of those that it writes, and of the aligned ones.
};

/// One evaluation of a function. Only the lanes in a mask are real: the others touch no memory,
/// report nothing and keep no loop going.
class ScalarEmitter {
public:
  ScalarEmitter(Builder& builder, const compiler::Graph& graph, const KernelInputs& inputs,
                int lanes)
      : builder_(builder), graph_(graph), inputs_(inputs), lanes_(lanes), values_(graph.size()) {}

  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] bool is_known(compiler::Value value) const {
    return values_[position(value)].has_value();
  }
  void bind(compiler::Value variable, Lanes value);
  /// Says that a failure elsewhere in this same kernel may have spoilt the variables.
  void distrust_variables() { latch_access_ = {.is_atomic = true}; }
  /// The results, after the stores and the report of any failure.
  Regs call(const compiler::Function& function, Reg mask);
  Reg evaluate(compiler::Value value, Reg mask) {
    return evaluate(compiler::Values{value}, mask)[0];
  }
  /// How a value that needs no memory differs from lane to lane.
  Lanes classify(compiler::Value value);
  /// If a comparison that needs no memory is of affine values, says that `count` lanes agree
  /// with the first, and returns whether that is so. They may be those of several strips.
  std::optional<Reg> assume_uniform(compiler::Value comparison, Reg count);
  /// Prefetches for a load that needs no memory for its offset, if its elements are consecutive.
  void prefetch(compiler::Value load, int bytes_ahead);
  /// `a / divisor`, of the divisor's size.
  Reg quotient(Reg a, compiler::Value divisor);

private:
  using Value = compiler::Value;
  using Values = compiler::Values;

  /// Forgets, when it ends, what was emitted in a block that later code cannot see.
  class Scope {
  public:
    explicit Scope(ScalarEmitter& emitter) : emitter_(emitter), known_(emitter.emitted_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

  private:
    ScalarEmitter& emitter_;
    std::size_t known_;
  };

  [[nodiscard]] const Lanes& operator[](Value value) const;
  [[nodiscard]] Reg spread(const Lanes& value) const { return jit::spread(value, lanes_); }
  Regs evaluate(const Values& roots, Reg mask);

  Lanes emit(const compiler::GraphNode& node, Reg mask);
  Lanes emit_apply(const compiler::GraphNode& node);
  Reg compute(const compiler::GraphNode& node, const Regs& operands);
  std::optional<Reg> divide_positions(const compiler::GraphNode& node);
  Lanes emit_load(const compiler::GraphNode& node, Reg mask);
  /// Emits the first, and those that go on where it ends. Returns how many that is.
  std::size_t emit_stores(std::span<const compiler::Store> stores, Reg mask);
  void report(const compiler::Failure& failure, Reg failed, Reg mask);

  // In scalar_loops.cpp.
  void emit_loop(Value value, Reg mask);
  void emit_invariants(const Values& body, Reg mask);
  /// The loads of a loop's body that each trip makes one element after the last trip's.
  struct Loaded {
    Values loads;
    Regs elements; ///< A lane for each trip.
  };
  Loaded load_ahead(const Values& body, Value counter, Reg first, int trip_count, Reg mask);
  void emit_trips_in_groups(const Values& body, const compiler::LoopOperands& loop, int length,
                            Reg mask, const std::function<Reg()>& counter,
                            const Builder::Body& trip);
  [[nodiscard]] std::vector<bool> find_varying(const Values& body, Value loop) const;

  Builder& builder_;
  const compiler::Graph& graph_;
  const KernelInputs& inputs_;
  int lanes_;
  std::vector<std::optional<Lanes>> values_;
  std::unordered_map<Value, Regs> loop_results_;
  Values emitted_;
  int loop_depth_ = 0;
  AccessMode latch_access_{.is_constant = true};
};

} // namespace weft::jit
