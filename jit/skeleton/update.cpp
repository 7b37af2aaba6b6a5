#include "jit/skeleton/update.hpp"

namespace weft::jit {
namespace {

constexpr AccessMode shared{.is_atomic = true};

bool has_hardware_atomic(Op op, Type type) {
  if (ir::bytes_of(type) < 4 || op == Op::Mul) return false;
  return op == Op::Add || !ir::is_float(type);
}

/// Only a tiny `value` can show that an atomic addition flushes subnormals.
Reg would_flush(Reg value) {
  Builder& builder = *value.builder;
  if (value.type != Type::F32 || !builder.dialect().quirks.flushes_atomic_sums ||
      builder.dialect().is_fast_math)
    return builder.boolean(false);
  return builder.apply(Op::Abs, {value}) < builder.constant(Type::F32, detail::to_bits(0x1p-100F));
}

} // namespace

UpdateKind update_kind(const compiler::Kernel& kernel) {
  const auto& permute = std::get<compiler::Permute>(kernel.body);
  if (permute.combine.algebra.monoids()) return UpdateKind::Atomic;
  if (permute.targets.size() > 1) return UpdateKind::Locked;
  return permute.combine.algebra.keeps_left() ? UpdateKind::Overwrite : UpdateKind::CompareAndSwap;
}

void with_lock(Pointer lock, const std::function<Reg(Reg)>& body) {
  Builder& builder = *lock.builder;
  // The body is inside the retry loop, so that the winner never waits for the rest of its warp.
  const Var is_waiting(builder.boolean(true));
  builder.while_([&] { return is_waiting.get(); },
                 [&] {
                   builder.if_((builder.load(lock, 1, shared) & 1) == 0, [&] {
                     const Reg state =
                         builder.atomic(Op::Or, lock, builder.integer(lock.element, 1));
                     builder.if_((state & 1) == 0, [&] {
                       builder.fence();
                       const Reg released = body(state);
                       builder.fence();
                       builder.store(lock, released, shared);
                       is_waiting.set(builder.boolean(false));
                     });
                   });
                 });
}

void update_shared(KernelEmitter& kernel, UpdateKind kind, const Pointers& bins, Reg at,
                   const Regs& values, Pointer locks) {
  Builder& builder = kernel.builder();
  const auto& monoids = kernel.monoids();
  if (kind == UpdateKind::Overwrite) {
    store_each(bins, at, values, shared);
  } else if (kind == UpdateKind::Atomic && monoids) {
    for (std::size_t leaf = 0; leaf != bins.size(); ++leaf) {
      const Op op = (*monoids)[leaf].op;
      const Reg value = builder.cast(bins[leaf].element, values[leaf]);
      builder.if_(
          has_hardware_atomic(op, value.type) ? would_flush(value) : builder.boolean(true),
          [&] {
            builder.swap_in(bins[leaf] + at, [&](Reg old) { return binary(op, value, old); });
          },
          [&] { builder.atomic(op, bins[leaf] + at, value); }, Builder::Odds::Unlikely);
    }
  } else if (kind == UpdateKind::CompareAndSwap) {
    builder.swap_in(bins.front() + at,
                    [&](Reg old) { return kernel.combine(values, {old}).front(); });
  } else {
    with_lock(locks + (at & (lock_count - 1)), [&](Reg state) {
      store_each(bins, at, kernel.combine(values, load_each(bins, at, 1, shared)), shared);
      return state;
    });
  }
}

} // namespace weft::jit
