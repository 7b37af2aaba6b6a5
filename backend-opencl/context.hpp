// A device's context, its one queue and its memory, which all back ends on that device share.
//
// The rest of the library takes memory to be addresses, with which it does arithmetic. OpenCL has
// buffers instead. So each buffer is given a range of addresses that no host memory has.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "backend-opencl/api.hpp"
#include "dsl/src/memory/buffer.hpp"

namespace weft::opencl {

class Context {
public:
  struct Place {
    cl_mem buffer = nullptr;
    std::size_t offset = 0;
    std::size_t buffer_bytes = 0;
  };

  /// It lasts as long as the process.
  static Context& of(cl_device_id device);

  [[nodiscard]] cl_device_id device() const { return device_; }
  [[nodiscard]] cl_context handle() const { return context_.get(); }
  [[nodiscard]] cl_command_queue queue() const { return queue_.get(); }
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  /// Held from setting a kernel's arguments to queueing it.
  [[nodiscard]] std::mutex& launch_mutex() { return launch_mutex_; }

  /// Calls `ir::release_idle_memory` before it gives up.
  ir::Block allocate(std::size_t bytes);
  /// A buffer's end counts as a place in it.
  [[nodiscard]] std::optional<Place> find(ir::Bits address) const;
  /// Of null, or of an address that is known to lie in a buffer.
  [[nodiscard]] Place place_of(ir::Bits address) const;

private:
  struct Allocation {
    Owned<cl_mem> buffer;
    std::size_t bytes;
  };

  explicit Context(cl_device_id device);
  ir::Block try_to_allocate(std::size_t bytes);
  Owned<cl_mem> make_buffer(std::size_t bytes);
  void release(ir::Bits address);

  const Api& api_ = Api::instance();
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::size_t memory_bytes_;
  bool is_on_host_;
  std::mutex launch_mutex_;

  mutable std::mutex mutex_;
  std::map<ir::Bits, Allocation> allocations_;
  std::size_t allocated_bytes_ = 0;
};

} // namespace weft::opencl
