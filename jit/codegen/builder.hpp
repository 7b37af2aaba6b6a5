// A typed builder of LLVM IR, with operators and structured control flow, so that a skeleton reads
// like its algorithm. Operations mean what they do in the language, and none can trap.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/src/ir/op_table.hpp"
#include "dsl/src/ir/types.hpp"
#include "jit/codegen/module.hpp"

namespace llvm {
class Function;
class Value;
} // namespace llvm

namespace weft::jit {

using ir::Bits;
using ir::Op;
using ir::Type;
using ir::Types;

class Builder;

/// A scalar or a vector. Where the two meet, the scalar stands for each lane.
struct Reg {
  Builder* builder = nullptr;
  llvm::Value* raw = nullptr;
  Type type = Type::Bool;
  int lanes = 1;
};
using Regs = std::vector<Reg>;

/// The address of some elements. A `bool` takes a byte.
struct Pointer {
  Builder* builder = nullptr;
  llvm::Value* raw = nullptr;
  Type element = Type::U8;

  [[nodiscard]] Pointer as(Type other) const { return {builder, raw, other}; }
};
using Pointers = std::vector<Pointer>;

struct AccessMode {
  int alignment = 1;         ///< In elements.
  bool is_constant = false;  ///< Nothing writes this memory while the kernel runs.
  bool is_streaming = false; ///< Nothing reads it soon, so it may pass the caches by.
  int base_alignment = 64;   ///< In bytes: that of the element which `alignment` counts from.
  bool is_atomic = false;    ///< Other threads use it meanwhile. Relaxed, and of one element.
  bool is_opaque = false;    ///< LLVM must make this very access, and not find its value elsewhere.
};

/// What the targets differ in, as far as scalar code and memory go.
struct Dialect {
  /// Each thread is one lane of the hardware, so vectors are short and are taken apart again.
  bool is_simt = false;
  /// A function's words are its parameters; otherwise its first parameter points to them.
  bool spreads_words = false;
  unsigned global_address_space = 0;
  int narrowest_masked_access = 8 + 1; ///< In bytes; narrower ones go lane by lane.
  bool gathers_fast = false;           ///< Faster than it loads lane by lane.
  bool is_fast_math = false;
  bool has_float_extremes = false; ///< One instruction is the language's `Min` or `Max` of `F32`s.
  bool adds_floats_atomically = true;   ///< Otherwise by compare-and-swap.
  bool has_narrow_atomic_stores = true; ///< Of fewer than 32 bits. Likewise.
  /// Its kernels cannot follow an address that they load, and so cannot reach the host's memory.
  bool keeps_record_in_latch = false;
  /// Where the target's code generator departs from LLVM's rules.
  struct Quirks {
    bool ignores_alignment = false; ///< It makes one access of 16 bytes whatever their alignment.
    /// Its volatile loads and stores are the relaxed atomic ones.
    bool has_no_atomic_access = false;
    bool flushes_atomic_sums = false; ///< An atomic addition of floats flushes subnormals.
    bool approximates_only_finite_roots = false;
  } quirks = {};
  std::function<Reg(Builder&, Op, const Regs&)> call_library;
  std::function<void(Builder&)> fence;
};

class Builder {
public:
  using Body = std::function<void()>;

  /// Begins a function of `words` 64-bit words, and then `scalars` 64-bit parameters.
  Builder(Module& module, const Dialect& dialect, const std::string& name, std::size_t words,
          std::size_t scalars = 0);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  /// Ends the function.
  ~Builder();

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] llvm::Function& function() const;
  /// A word's low bytes, as `type`.
  Reg word(std::size_t k, Type type = Type::I64);
  Reg scalar_parameter(std::size_t k);

  // Arithmetic.

  Reg constant(Type type, Bits bits);
  Reg integer(Type type, std::int64_t value) {
    return constant(type, ir::integer_bits(type, value));
  }
  Reg index(std::int64_t value) { return integer(Type::I64, value); }
  Reg boolean(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  Reg apply(Op op, Regs operands);
  /// `a / divisor`, of 32 or 64 bits, given (2^64 - 1) / the divisor's magnitude.
  Reg divide(Reg a, Reg divisor, Reg reciprocal);

  /// Promises that a sum or a difference that was just made does not wrap, so that
  /// addresses can be worked out from one another.
  static Reg unwrapped(Reg value);
  Reg cast(Type type, Reg value);
  Reg bit_cast(Type type, Reg value);
  /// Any value's bits as an unsigned integer of its size, and back from the low bits of any
  /// integer.
  Reg bits_of(Reg value);
  Reg from_bits(Type type, Reg bits);
  Reg select(Reg condition, Reg if_true, Reg if_false);
  Regs select(Reg condition, Regs if_true, const Regs& if_false);
  /// The value of an integer or bool that is the same constant in every lane.
  static std::optional<std::int64_t> known(Reg value);

  // Lanes.

  Reg splat(Reg value, int lanes);
  Regs splat(Regs values, int lanes);
  /// 0, `step`, 2 `step`, …
  Reg iota(Type type, int lanes, std::int64_t step = 1);
  /// True in the first `count` lanes, for 0 <= `count` <= `lanes`.
  Reg first_lanes(Reg count, int lanes);
  Reg lane(Reg vector, Reg position);
  Reg with_lane(Reg vector, int position, Reg value);
  /// `count` lanes, the k-th being lane `source(k)` of `front` followed by `back`.
  Reg shuffle(Reg front, Reg back, int count, const std::function<int(int)>& source);
  Reg reversed(Reg vector);
  /// The same bits, in lanes of another width.
  Reg repacked(Type type, Reg vector);
  Reg any(Reg mask);
  /// A bit for each lane, in a `Type::U64`.
  Reg mask_bits(Reg mask);

  // Memory.

  Pointer pointer(Type element, Reg address) {
    return pointer(element, address, dialect_.global_address_space);
  }
  Pointer pointer(Type element, Reg address, unsigned address_space);
  Reg address(Pointer pointer);
  Pointer offset(Pointer base, Reg elements);
  Pointer stack_array(Type element, std::int64_t count);
  Reg load(Pointer from, int lanes = 1, AccessMode access = {});
  void store(Pointer to, Reg value, AccessMode access = {});
  /// Consecutive elements, of which only those in `mask` need exist.
  Reg load_masked(Pointer base, Reg first, Reg mask, int lanes, AccessMode access = {});
  void store_masked(Pointer to, Reg value, Reg mask, AccessMode access = {});
  /// Lanes outside `mask` read element 0, which every buffer has.
  Reg gather(Pointer base, Reg offsets, Reg mask, AccessMode access = {});
  /// Starts to bring a line into a CPU's cache. Any address will do.
  void prefetch(Pointer at);
  /// Returns the old value. `op` is `Add`, `Min`, `Max`, `And`, `Or` or `Xor`.
  Reg atomic(Op op, Pointer at, Reg value);
  Reg exchange(Pointer at, Reg value);
  Reg compare_and_swap(Pointer at, Reg expected, Reg desired);
  /// *at = f(*at), as one indivisible step. Returns the old value.
  Reg swap_in(Pointer at, const std::function<Reg(Reg)>& f);
  /// Orders this thread's accesses before it against those after it, for all threads.
  void fence();

  // Control.

  enum class Odds : std::uint8_t { Even, Likely, Unlikely };
  void if_(Reg condition, const Body& then, const Body& otherwise = {}, Odds odds = Odds::Even);
  void while_(const std::function<Reg()>& test, const Body& body);
  void for_(Reg first, Reg limit, Reg step, const std::function<void(Reg)>& body);
  void for_(Reg first, Reg limit, const std::function<void(Reg)>& body);
  /// Calls `body` with one lane of each of `values`, for each lane in `mask`, in order.
  /// Unless `may_unroll`, `body` is emitted only once.
  void for_each_lane(Reg mask, const Regs& values, bool may_unroll,
                     const std::function<void(const Regs&)>& body);

  // Calls.

  enum class Effects : std::uint8_t { None, Any };
  /// Calls an external function or an intrinsic. The result has the lanes of the first operand.
  Reg call(const std::string& name, std::optional<Type> result, const Regs& operands,
           Effects effects);
  /// Of a function on scalars that has no effects. The result has the first operand's type.
  Reg call_for_each_lane(const std::string& name, const Regs& operands);
  /// An instruction of PTX, whose holes are the results and then the operands.
  Regs assembly(const std::string& instruction, const Types& results = {},
                const Regs& operands = {}, Effects effects = Effects::Any);

private:
  friend class Var;
  struct State;
  Reg convert_half(Reg value);

  const Dialect& dialect_;
  std::unique_ptr<State> state_;
};

/// A mutable register.
class Var {
public:
  explicit Var(Reg initial);

  [[nodiscard]] Reg get() const;
  void set(Reg value) const;

private:
  Reg slot_;
};

/// A mutable tuple of registers.
class Vars {
public:
  explicit Vars(const Regs& initial) : vars_(initial.begin(), initial.end()) {}

  [[nodiscard]] Regs get() const;
  void set(const Regs& values) const;

private:
  std::vector<Var> vars_;
};

// A number on the right takes the type of the register on the left.

template <class X>
concept Operand = std::same_as<X, Reg> || std::integral<X>;

inline Reg like(Reg /*model*/, Reg value) { return value; }
inline Reg like(Reg model, std::int64_t value) { return model.builder->integer(model.type, value); }
Reg binary(Op op, Reg a, Operand auto b) { return a.builder->apply(op, {a, like(a, b)}); }

// clang-format off
Reg operator+(Reg a, Operand auto b) { return binary(Op::Add, a, b); }
Reg operator-(Reg a, Operand auto b) { return binary(Op::Sub, a, b); }
Reg operator*(Reg a, Operand auto b) { return binary(Op::Mul, a, b); }
Reg operator/(Reg a, Operand auto b) { return binary(Op::Div, a, b); }
Reg operator%(Reg a, Operand auto b) { return binary(Op::Rem, a, b); }
Reg operator&(Reg a, Operand auto b) { return binary(Op::And, a, b); }
Reg operator|(Reg a, Operand auto b) { return binary(Op::Or, a, b); }
Reg operator^(Reg a, Operand auto b) { return binary(Op::Xor, a, b); }
Reg operator<<(Reg a, Operand auto b) { return binary(Op::Shl, a, b); }
Reg operator>>(Reg a, Operand auto b) { return binary(Op::Shr, a, b); }
Reg operator==(Reg a, Operand auto b) { return binary(Op::Eq, a, b); }
Reg operator!=(Reg a, Operand auto b) { return binary(Op::Ne, a, b); }
Reg operator<(Reg a, Operand auto b) { return binary(Op::Lt, a, b); }
Reg operator<=(Reg a, Operand auto b) { return binary(Op::Le, a, b); }
Reg operator>(Reg a, Operand auto b) { return binary(Op::Lt, like(a, b), a); }
Reg operator>=(Reg a, Operand auto b) { return binary(Op::Le, like(a, b), a); }
Reg min(Reg a, Operand auto b) { return binary(Op::Min, a, b); }
Reg max(Reg a, Operand auto b) { return binary(Op::Max, a, b); }
// clang-format on

inline Reg operator!(Reg a) { return a ^ -1; }

/// Of indices that are not negative, which is cheaper unsigned.
inline Reg natural_quotient(Reg a, Reg b) {
  Builder& builder = *a.builder;
  return builder.cast(a.type, builder.cast(Type::U64, a) / builder.cast(Type::U64, b));
}
inline Pointer operator+(Pointer base, Reg elements) {
  return base.builder->offset(base, elements);
}
inline Pointer operator+(Pointer base, std::int64_t elements) {
  return base + base.builder->index(elements);
}

inline bool is_true(Reg condition) { return Builder::known(condition) == 1; }

/// The same element of each of several buffers.
Regs load_each(const Pointers& buffers, Reg at, int lanes = 1, AccessMode access = {});
void store_each(const Pointers& buffers, Reg at, const Regs& values, AccessMode access = {});
inline Pointers advanced(Pointers buffers, Reg elements) {
  for (Pointer& buffer : buffers) buffer = buffer + elements;
  return buffers;
}
Regs zeros(Builder& builder, const Types& types, int lanes = 1);

} // namespace weft::jit
