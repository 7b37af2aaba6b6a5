// A skeleton's calls become calls of OpenCL C's own functions, or of those in the prelude.
#include "backend-opencl/source_writer.hpp"

#include <llvm/IR/Module.h>

#include "backend-opencl/print_kernel.hpp"
#include "backend-ptx/receding_loops.hpp"
#include "dsl/src/ir/failure.hpp"
#include "gpu/approximations.hpp"

namespace weft::opencl {

using namespace jit;

namespace {

using Effects = Builder::Effects;

/// Of a function that several threads must call together.
Reg call_together(Builder& builder, const std::string& name, std::optional<Type> result,
                  const Regs& operands = {}) {
  const Reg returned = builder.call(name, result, operands, Effects::Any);
  builder.function().getParent()->getFunction(name)->setConvergent();
  return returned;
}

/// OpenCL bounds the error of no `native_` function. NVIDIA's are those that `ptx` uses.
Reg call_built_in(Builder& builder, Op op, const Regs& operands, bool trusts_native) {
  const Type type = operands.front().type;
  const bool is_native = trusts_native && gpu::may_approximate(builder.dialect(), op, type);
  return builder.call_for_each_lane((is_native ? "native_" : "") + std::string(ir::name_of(op)) +
                                        '.' + std::to_string(ir::width_of(type)),
                                    operands);
}

} // namespace

SourceWriter::SourceWriter(Capabilities device, bool is_fast_math)
    : device_(std::move(device)), geometry_(geometry_for(device_)),
      dialect_{
          .is_simt = true,
          .spreads_words = true,
          .global_address_space = global_space,
          .is_fast_math = is_fast_math,
          .adds_floats_atomically = device_.takes_ptx,
          .has_narrow_atomic_stores = device_.takes_ptx,
          .keeps_record_in_latch = true,
          .quirks = {.has_no_atomic_access = device_.takes_ptx,
                     .flushes_atomic_sums = device_.takes_ptx},
          .call_library =
              [is_nvidia = device_.takes_ptx](Builder& builder, Op op, const Regs& operands) {
                return call_built_in(builder, op, operands, is_nvidia);
              },
          .fence = [](Builder& builder) { builder.call("device_fence", {}, {}, Effects::Any); }} {}

Binary SourceWriter::write(const ModuleWriter& skeleton) const {
  Binary binary;
  Module::with_no_target([&](Module& module) {
    binary.entries = skeleton(module);
    std::vector<Signature> signatures;
    for (const std::string& name : binary.entries)
      signatures.push_back(signature_of(*module.llvm().getFunction(name)));
    module.optimise();
    if (device_.takes_ptx) ptx::hide_receding_tests(module.llvm(), "unknown_zero");

    Prelude prelude(device_, geometry_.warp_size, dialect_.is_fast_math);
    std::string kernels;
    binary.entries.clear();
    for (Signature& signature : signatures) {
      kernels +=
          '\n' + print_kernel(*module.llvm().getFunction(signature.name), signature, prelude);
      binary.entries.push_back(signature.text());
    }
    binary.bytes = prelude.text() + kernels;
  });
  return binary;
}

void SourceWriter::declare_kernel(Builder& builder, gpu::LaunchBounds bounds) const {
  builder.function().addFnAttr(block_size_attribute, std::to_string(bounds.block_size));
}

Reg SourceWriter::thread(Builder& builder) const {
  return builder.call("thread_number", Type::I32, {}, Effects::None);
}

Reg SourceWriter::block(Builder& builder) const {
  return builder.call("block_number", Type::I32, {}, Effects::None);
}

void SourceWriter::barrier(Builder& builder) const { call_together(builder, "sync_block", {}); }
void SourceWriter::sync_warp(Builder& builder) const { call_together(builder, "sync_warp", {}); }

Reg SourceWriter::shuffle(Reg value, Reg source) const {
  return call_together(*value.builder, "from_thread", Type::I32, {value, source});
}

Reg SourceWriter::ballot(Reg condition) const {
  return call_together(*condition.builder, "vote", geometry_.warp_size > 32 ? Type::I64 : Type::I32,
                       {condition});
}

Pointer SourceWriter::shared_memory(Builder& builder) const {
  const Reg address = builder.call(local_memory_function, Type::I64, {}, Effects::None);
  return builder.pointer(Type::U8, address, local_space);
}

Regs SourceWriter::load_fragment(const gpu::Fragment& /*fragment*/) const {
  ir::internal_error("OpenCL has no matrix unit");
}

Regs SourceWriter::multiply_add(const Regs& /*left*/, const Regs& /*right*/,
                                const Regs& /*totals*/) const {
  ir::internal_error("OpenCL has no matrix unit");
}

} // namespace weft::opencl
