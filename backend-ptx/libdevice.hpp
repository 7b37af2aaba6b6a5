#pragma once

#include <string>

namespace weft::ptx {

/// The bitcode of NVIDIA's maths library: from the file that WEFT_LIBDEVICE names, or else from the
/// user's CUDA toolkit. `BackendError` if there is none.
std::string read_libdevice();

} // namespace weft::ptx
