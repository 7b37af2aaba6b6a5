// Most functions have vector forms: in glibc's libmvec on x86-64, and in SLEEF on aarch64. They
// round otherwise than the scalar ones, so a single value is also put through the vector form: a
// result must not depend on whether its operand happened to be uniform. The others are called for
// each lane.
#include "backend-llvm-cpu/vector_math.hpp"

#include <functional>
#include <string>

#include <dlfcn.h>

#include <weft/error.hpp>

#include "dsl/src/memory/host_memory.hpp"

namespace weft::cpu {
namespace {

using jit::Builder;
using jit::Reg;
using jit::Regs;

std::string scalar_name(ir::Op op, ir::Type type) {
  return std::string(ir::name_of(op)) + (type == ir::Type::F32 ? "f" : "");
}

#ifdef __x86_64__

constexpr const char* vector_library = "libmvec.so.1";

/// The name in the x86 vector function ABI.
std::string vector_name(ir::Op op, ir::Type type, int vector_bytes) {
  const char* isa = "b";
  if (vector_bytes > 16) isa = vector_bytes == 64 ? "e" : "d";
  return std::string("_ZGV") + isa + 'N' + std::to_string(vector_bytes / ir::bytes_of(type)) +
         std::string(ir::info(op).arity, 'v') + '_' + scalar_name(op, type);
}

#else

constexpr const char* vector_library = "libsleef.so.3";

/// SLEEF's form that is within 1 ulp. Empty where it has none for all operands: its `sinh`,
/// `cosh`, `asinh`, `acosh` and `log1p`, and its `exp` and `pow` of doubles, overflow too soon; and
/// its `tan` of the least double is 0.
std::string vector_name(ir::Op op, ir::Type type, int /*vector_bytes*/) {
  using enum ir::Op;
  if (type == ir::Type::F64 && (op == Exp || op == Pow || op == Tan)) return {};
  for (const ir::Op sound : {Exp, Exp2, Exp10, Expm1, Log, Log2, Log10, Cbrt, Sin, Cos, Tan, Asin,
                             Acos, Atan, Tanh, Atanh, Erf, Pow, Atan2}) {
    if (op == sound)
      return "Sleef_" + std::string(ir::name_of(op)) + (type == ir::Type::F32 ? "f4" : "d2") +
             "_u10";
  }
  return {};
}

#endif

/// Calls `f` on the operands' first `native` lanes, then on the next, and joins what it returns.
Reg by_registers(const Regs& operands, int native, const std::function<Reg(const Regs&)>& f) {
  Builder& builder = *operands.front().builder;
  const int lanes = operands.front().lanes;
  Regs parts;
  for (int first = 0; first < lanes; first += native) {
    Regs part = operands;
    for (Reg& operand : part) {
      operand = lanes == 1 ? builder.splat(operand, native)
                           : builder.shuffle(operand, operand, native,
                                             [&](int k) { return (first + k) % lanes; });
    }
    parts.push_back(f(part));
  }
  for (std::size_t count = parts.size(); count > 1; count /= 2) {
    for (std::size_t k = 0; k != count / 2; ++k) {
      parts[k] = builder.shuffle(parts[2 * k], parts[2 * k + 1], 2 * parts[2 * k].lanes,
                                 [](int lane) { return lane; });
    }
  }
  return builder.shuffle(parts.front(), parts.front(), lanes, [](int lane) { return lane; });
}

Reg call_by_lanes(Builder& builder, const std::string& name, Regs operands) {
  const Reg model = operands.front();
  const jit::Pointer results = builder.stack_array(model.type, model.lanes);
  operands.push_back(builder.iota(ir::Type::I32, model.lanes));
  builder.for_each_lane(builder.boolean(true), operands, false, [&](Regs lane) {
    const jit::Pointer result = results + lane.back();
    lane.pop_back();
    builder.store(result, builder.call(name, model.type, lane, Builder::Effects::None));
  });
  return builder.load(results, model.lanes);
}

Reg real(Builder& builder, ir::Type type, double value) {
  return builder.constant(type, ir::float_bits(type, value));
}

Reg inverse_root(Builder& builder, Reg x) {
  return real(builder, x.type, 1) / builder.apply(ir::Op::Sqrt, {x});
}

/// For doubles: AVX-512's estimate has 14 bits, and the series in its error gives four times that.
Reg refined_inverse_root(Builder& builder, Reg x) {
  using ir::Type;
  const auto fused = [&](Reg a, Reg b, Reg c) { return builder.apply(ir::Op::Fma, {a, b, c}); };
  const auto number = [&](double value) { return real(builder, Type::F64, value); };
  const Reg guess = by_registers({x}, 8, [&](const Regs& part) {
    const Reg all_lanes = builder.integer(Type::U8, 0xff);
    return builder.call("llvm.x86.avx512.rsqrt14.pd.512", Type::F64, {part[0], part[0], all_lanes},
                        Builder::Effects::None);
  });
  const Reg error = fused(builder.apply(ir::Op::Neg, {x * guess}), guess, number(1));
  const Reg series = fused(fused(error, number(5.0 / 16), number(3.0 / 8)), error, number(0.5));
  // For zero and infinity the error is a NaN, and the guess is exact.
  return builder.select(error < number(1), fused(guess * error, series, guess), guess);
}

MathLibraries open_libraries(int vector_bytes) {
  // What LLVM calls of its own accord. The last three convert halves on a processor that cannot.
  std::vector<std::string> wanted{"memcpy",  "memmove",       "memset",       "sincos",
                                  "sincosf", "__extendhfsf2", "__truncsfhf2", "__truncdfhf2"};
  wanted.emplace_back("sched_yield"); // For a scan that waits for another thread.
  for (int number = 0; number <= static_cast<int>(detail::last_op); ++number) {
    const auto op = static_cast<ir::Op>(number);
    if (!ir::is_library_call(op) && ir::info(op).kind != ir::OpKind::ExactFloat) continue;
    for (const ir::Type type : {ir::Type::F32, ir::Type::F64}) {
      wanted.push_back(scalar_name(op, type));
      wanted.push_back(vector_name(op, type, vector_bytes));
    }
  }
  // `dlopen` would report a want of memory as if the library were broken.
  ir::require_working_memory(std::size_t{4} << 20, "load the maths libraries");
  MathLibraries found;
  for (const char* name : {"libm.so.6", "libc.so.6", "libgcc_s.so.1", vector_library}) {
    void* handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) throw BackendError(std::string("cpu: cannot load ") + dlerror());
    found.names.push_back(name);
    found.handles.push_back(handle);
    std::erase_if(wanted, [&](const std::string& function) {
      void* address = dlsym(handle, function.c_str());
      return address != nullptr && found.functions.emplace(function, address).second;
    });
  }
  return found;
}

} // namespace

const MathLibraries& math_libraries(int vector_bytes) {
  static const auto* const libraries = new MathLibraries(open_libraries(vector_bytes));
  return *libraries;
}

Reg call_math(Builder& builder, ir::Op op, const Regs& operands, int vector_bytes) {
  const ir::Type type = operands.front().type;
  if (op == ir::Op::Rsqrt) {
    // Before AVX-512 there is no estimate for doubles, and going through floats is no quicker.
    const bool refines =
        builder.dialect().is_fast_math && type == ir::Type::F64 && vector_bytes == 64;

    return refines ? refined_inverse_root(builder, operands[0])
                   : inverse_root(builder, operands[0]);
  }
  const std::string scalar = scalar_name(op, type);
  const int native = vector_bytes / ir::bytes_of(type);
  const std::string vector = vector_name(op, type, vector_bytes);
  if (!math_libraries(vector_bytes).functions.contains(vector))
    return call_by_lanes(builder, scalar, operands);
  return by_registers(operands, native, [&](const Regs& part) {
    return builder.call(vector, type, part, Builder::Effects::None);
  });
}

} // namespace weft::cpu
