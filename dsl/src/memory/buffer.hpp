// Memory: blocks, and the immutable buffers that move between the host and devices on demand.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <weft/detail/device.hpp>

#include "dsl/src/ir/types.hpp"

namespace weft::ir {

using detail::DeviceId;
using detail::DeviceKind;

/// An address on the host or on a device. The last owner gives the memory back.
using Block = std::shared_ptr<void>;

/// Aligned for any vector, on huge pages if it is large. `OutOfMemoryError` if there is none, even
/// with the pools emptied.
Block allocate_host(std::size_t bytes);

/// `OutOfMemoryError` if no machine could hold that many.
std::size_t bytes_for(Type type, std::int64_t count);

/// Memory that the host cannot address. Copies return when they are complete.
class DeviceMemory {
public:
  virtual ~DeviceMemory() = default;

  /// Equal for memories whose blocks the same kernels can read.
  [[nodiscard]] virtual const void* address_space() const = 0;
  virtual Block upload(const void* host, std::size_t bytes) = 0;
  /// Host memory for a download.
  virtual Block allocate_on_host(std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
};

/// The elements of one leaf of an array. Each copy that is made lives as long as the buffer.
class Buffer {
public:
  struct Borrowed {
    const void* data;
    DeviceId device = {};
  };

  Buffer(Block host, std::size_t bytes);
  Buffer(Borrowed memory, std::size_t bytes);
  Buffer(std::shared_ptr<DeviceMemory> memory, Block device, std::size_t bytes);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_borrowed() const { return borrowed_.has_value(); }
  [[nodiscard]] bool is_borrowed_on_device() const {
    return borrowed_ && !borrowed_->device.is_host();
  }
  /// Whether `on_host` has nothing to fetch.
  [[nodiscard]] bool is_on_host() const { return is_on_host_ && !is_borrowed_on_device(); }
  /// Of a buffer that `is_borrowed`.
  [[nodiscard]] const Borrowed& borrowed() const { return *borrowed_; }

  /// `UnsupportedError` if it `is_borrowed_on_device`, as a copy would go stale.
  const Block& on_host();
  /// Borrowed host memory may have changed, so it is uploaded again each time.
  Block on_device(const std::shared_ptr<DeviceMemory>& memory);
  /// Hands over its copy in that memory or, if that is null, on the host, and is then useless. It
  /// gives nothing if the copy is borrowed or has another holder.
  Block give_up(const std::shared_ptr<DeviceMemory>& memory);
  /// Whether one of the copies that it owns has any of those bytes.
  [[nodiscard]] bool owns_any_of(const void* data, std::size_t bytes) const;

private:
  struct DeviceCopy {
    std::shared_ptr<DeviceMemory> memory;
    Block block;
  };

  std::size_t bytes_;
  std::optional<Borrowed> borrowed_;
  std::atomic<bool> is_on_host_ = true;
  std::recursive_mutex mutex_;
  Block host_;
  std::vector<DeviceCopy> device_copies_;
};

/// `buffer` itself, or a copy if it is borrowed: what a result may refer to.
std::shared_ptr<Buffer> owned(std::shared_ptr<Buffer> buffer, Type type);
/// Borrowed memory may hold any byte but 0 for true. This makes each 1.
void normalise_bools(void* bytes, std::size_t count);

} // namespace weft::ir
