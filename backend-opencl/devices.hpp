#pragma once

#include <string>
#include <vector>

#include "backend-opencl/api.hpp"
#include "backend-opencl/capabilities.hpp"

namespace weft::opencl {

/// Those of all platforms, GPUs first. `BackendError` if there are none.
const std::vector<cl_device_id>& all_devices();

Capabilities capabilities_of(cl_device_id device);
/// Its name, and its platform's.
std::string name_of(cl_device_id device);
/// All that the device's binaries depend on.
std::string identity_of(cl_device_id device);

} // namespace weft::opencl
