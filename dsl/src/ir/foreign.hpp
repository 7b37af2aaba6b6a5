#pragma once

#include <functional>
#include <span>

#include <weft/detail/region.hpp>

namespace weft::ir {

/// The user's side of a `Foreign`. The first region is the result. Either function may be empty.
struct ForeignFunctions {
  using Function = std::function<void(CUstream_st* stream, std::span<const detail::Region>)>;
  Function host;
  Function device;

  /// Null if there is none.
  [[nodiscard]] const Function* one_for(detail::DeviceKind kind) const {
    if (kind == detail::DeviceKind::OpenCl) return nullptr;
    const Function& function = kind == detail::DeviceKind::Host ? host : device;
    return function ? &function : nullptr;
  }
};

} // namespace weft::ir
