// What weft-info asks the library. It is no part of the public interface.
#pragma once

#include <string>

#include <weft/detail/export.hpp>

namespace weft::diagnosis {

/// Of Weft and of the LLVM inside it.
WEFT_API std::string versions();
/// `BackendError` if there is no working driver.
WEFT_API int gpu_count();
/// `BackendError` if there is no loader, or no device.
WEFT_API int opencl_device_count();
/// Its path. `BackendError` if there is none.
WEFT_API std::string libdevice();
/// Its folder, or "off" and the reason.
WEFT_API std::string disk_cache();

} // namespace weft::diagnosis
