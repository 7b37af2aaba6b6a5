// Which memory something lies in, or a back end computes in.
#pragma once

#include <cstdint>
#include <optional>

namespace weft::detail {

enum class DeviceKind : std::uint8_t { Host, Cuda, OpenCl };

struct DeviceId {
  DeviceKind kind = DeviceKind::Host;
  int ordinal = 0; ///< Among those of its kind.

  [[nodiscard]] bool is_host() const { return kind == DeviceKind::Host; }

  // A `MemoryView` names a CUDA device, or none.
  static DeviceId of_view(std::optional<int> cuda_ordinal) {
    return cuda_ordinal ? DeviceId{DeviceKind::Cuda, *cuda_ordinal} : DeviceId{};
  }
  [[nodiscard]] std::optional<int> for_view() const {
    return kind == DeviceKind::Cuda ? std::optional(ordinal) : std::nullopt;
  }

  friend bool operator==(DeviceId, DeviceId) = default;
};

} // namespace weft::detail
