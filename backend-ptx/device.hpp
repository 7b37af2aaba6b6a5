#pragma once

#include <memory>

#include "backend-ptx/gpu.hpp"
#include "jit/device.hpp"

namespace weft::ptx {

/// Runs the GPU skeletons on `gpu`. Results stay in its memory until the host reads them.
std::unique_ptr<jit::Device> make_device(std::shared_ptr<Gpu> gpu);

} // namespace weft::ptx
