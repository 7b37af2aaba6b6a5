#pragma once

#include <atomic>
#include <memory>

#include "dsl/src/memory/host_memory.hpp"
#include "dsl/src/run/log.hpp"
#include "dsl/src/run/stopwatch.hpp"
#include "gpu/gpu.hpp"
#include "jit/runtime/pool.hpp"

namespace weft::gpu {

/// The device's pools, and the count of what crosses the bus. Arrays keep it alive.
class GpuMemory final : public ir::DeviceMemory {
public:
  explicit GpuMemory(const std::shared_ptr<Gpu>& gpu)
      : gpu_(gpu),
        pool_(std::make_shared<jit::Pool>([gpu](std::size_t bytes) { return gpu->allocate(bytes); },
                                          gpu->memory_bytes() / 4)),
        host_pool_(std::make_shared<jit::Pool>(ir::allocate_host, ir::host_memory_bytes() / 8)) {}

  [[nodiscard]] jit::Pool& pool() const { return *pool_; }
  [[nodiscard]] const void* address_space() const override { return gpu_->identity(); }

  ir::Block upload(const void* host, std::size_t bytes) override {
    ir::Block block = pool_->allocate_unreserved(bytes);
    transfer(bytes, "device", [&] { gpu_->upload(block.get(), host, bytes); });
    bytes_to_device_ += static_cast<std::int64_t>(bytes);
    return block;
  }

  /// Fresh pages take several times as long as the bus does.
  ir::Block allocate_on_host(std::size_t bytes) override { return host_pool_->allocate(bytes); }

  void release_memory() {
    pool_->release_memory();
    host_pool_->release_memory();
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    transfer(bytes, "host", [&] { gpu_->download(host, device, bytes); });
    bytes_to_host_ += static_cast<std::int64_t>(bytes);
  }

  [[nodiscard]] Stats stats() const {
    return {.bytes_to_device = bytes_to_device_,
            .bytes_to_host = bytes_to_host_,
            .bytes_in_use = pool_->in_use().now(),
            .peak_bytes_in_use = pool_->in_use().peak()};
  }

private:
  template <class Copy>
  void transfer(std::size_t bytes, const char* whither, const Copy& copy) {
    if (bytes == 0) return;
    const ir::Stopwatch stopwatch;
    copy();
    ir::log([&] {
      return gpu_->backend_name() + ": copied " + std::to_string(bytes) + " bytes to the " +
             whither + " in " + ir::milliseconds_text(stopwatch.seconds());
    });
  }

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<jit::Pool> pool_;
  std::shared_ptr<jit::Pool> host_pool_;
  std::atomic<std::int64_t> bytes_to_device_ = 0;
  std::atomic<std::int64_t> bytes_to_host_ = 0;
};

} // namespace weft::gpu
