#pragma once

#include <memory>

#include "gpu/gpu.hpp"

namespace weft::opencl {

/// The OpenCL device `options.device`. `BackendError` says what is missing if it cannot be used.
std::shared_ptr<gpu::Gpu> open_gpu(const BackendOptions& options);

/// `BackendError` if there is no loader, or no device.
int device_count();

/// `BackendError` if this process is a child of `fork` whose parent had started OpenCL.
void require_own_opencl();

} // namespace weft::opencl
