#include "backend-opencl/kernel.hpp"

#include <array>

#include <weft/error.hpp>

#include "dsl/src/run/fork.hpp"

namespace weft::opencl {

Kernel::Kernel(Context& context, cl_program program, Signature signature,
               std::size_t parameter_bytes)
    : context_(context), signature_(std::move(signature)),
      passing_(signature_.passing(parameter_bytes)),
      handle_(api_.create_kernel.make(api_.release_kernel, program, signature_.name.c_str())) {}

void Kernel::require_sub_groups_of(std::size_t size) const {
  const auto block = ask<std::array<std::size_t, 3>>(
      api_.kernel_info, handle_.get(), context_.device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  const auto found =
      ask<std::size_t>(api_.sub_group_info, handle_.get(), context_.device(),
                       CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof block[0], block.data());
  if (found == size) return;
  throw BackendError("opencl: the device has sub-groups of " + std::to_string(size) +
                     ", but its compiler has given a kernel " + std::to_string(found));
}

void Kernel::launch(gpu::Grid grid, std::span<const ir::Bits> words) const {
  jit::Words table(words.begin(), words.end());
  if (passing_ == Passing::Packed) {
    launch_packed(grid, {table.data(), table.size()});
    return;
  }
  const ir::Lock lock(context_.launch_mutex());
  cl_uint next = 0;
  for (std::size_t k = 0; k != table.size(); ++k) {
    if (signature_.uses[k] == Signature::Address) {
      const Context::Place place = context_.place_of(table[k]);
      set(next++, place.buffer);
      table[k] = place.offset;
    }
    if (signature_.uses[k] != Signature::Unused && passing_ == Passing::Directly)
      set(next++, table[k]);
  }
  Owned<cl_mem> on_device;
  if (passing_ == Passing::InTable) {
    on_device = make_table({table.data(), table.size()});
    set(next++, on_device.get());
  }
  enqueue(grid, next);
}

/// Nothing lies at offset 0, which stands for null.
void Kernel::launch_packed(gpu::Grid grid, std::span<ir::Bits> words) const {
  constexpr std::int64_t alignment = 128;
  struct Stretch {
    std::size_t start;
    std::size_t bytes;
  };
  std::map<cl_mem, Stretch> stretches;
  std::size_t bytes = alignment;
  for (std::size_t k = 0; k != words.size(); ++k) {
    if (signature_.uses[k] != Signature::Address || words[k] == 0) continue;
    const auto [buffer, offset, size] = context_.place_of(words[k]);
    const auto [stretch, is_new] = stretches.try_emplace(buffer, Stretch{bytes, size});
    if (is_new) bytes += jit::round_up(static_cast<std::int64_t>(size), alignment);
    words[k] = stretch->second.start + offset;
  }
  const ir::Block block = context_.allocate(bytes);
  cl_mem packed = context_.place_of(jit::word_of(block.get())).buffer;
  const Owned<cl_mem> table = make_table(words);

  const ir::Lock lock(context_.launch_mutex());
  for (const auto& [buffer, at] : stretches)
    api_.copy(context_.queue(), buffer, packed, 0, at.start, at.bytes, 0, nullptr, nullptr);
  set(0, packed);
  set(1, table.get());
  enqueue(grid, 2);
  for (const auto& [buffer, at] : stretches)
    api_.copy(context_.queue(), packed, buffer, at.start, 0, at.bytes, 0, nullptr, nullptr);
}

Owned<cl_mem> Kernel::make_table(std::span<ir::Bits> words) const {
  return api_.create_buffer.make(api_.release_buffer, context_.handle(),
                                 CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, words.size_bytes(),
                                 words.data());
}

void Kernel::enqueue(gpu::Grid grid, cl_uint last) const {
  constexpr std::int64_t least_local_bytes = 16; // OpenCL refuses none.
  api_.set_argument(handle_.get(), last, std::max(grid.shared_bytes, least_local_bytes), nullptr);
  const std::size_t local = grid.block_size;
  const std::size_t global = grid.blocks * local;
  api_.launch(context_.queue(), handle_.get(), 1, nullptr, &global, &local, 0, nullptr, nullptr);
}

} // namespace weft::opencl
