// Where the CUDA peers run: the default stream of device 0. The targets are for an H100.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <cuda_runtime.h>

#include "huge_pages.hpp"
#include "kit.hpp"

namespace peer {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Gpu {
  /// All bits are set, so an unwritten element shows.
  static Memory allocate(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    Memory memory(data, [](void* allocated) { cudaFree(allocated); });
    check(cudaMemset(data, 0xff, bytes));
    return memory;
  }

  static Memory from_host(const void* data, std::size_t bytes) {
    Memory memory = allocate(bytes);
    check(cudaMemcpy(memory.get(), data, bytes, cudaMemcpyHostToDevice));
    return memory;
  }

  /// On huge pages, since faulting in small ones takes longer than the copy.
  static Memory to_host(const void* data, std::size_t bytes) {
    Memory memory = allocate_huge_pages(bytes);
    check(cudaMemcpy(memory.get(), data, bytes, cudaMemcpyDeviceToHost));
    return memory;
  }

  static void wait() {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(nullptr));
  }
};

using Job = BasicJob<Gpu>;

constexpr int block_size = 256;

/// Blocks enough to give each of `count` items a thread.
inline unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>((count + block_size - 1) / block_size);
}

__device__ inline std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * block_size + threadIdx.x;
}

} // namespace peer
