#pragma once

#include <memory>

#include "backend-opencl/capabilities.hpp"
#include "gpu/gpu.hpp"

namespace weft::test {

enum class Model : std::uint8_t {
  Cuda,     ///< Tiny warps, and all that CUDA has.
  Portable, ///< The least that OpenCL has: warps of one thread, and no waiting for others.
  Warp64,   ///< As `Cuda`, with the widest warps.
};

/// A GPU made of fibres, whose blocks run strictly one after another, in a shuffled order. It finds
/// the skeletons' errors of logic with no hardware, though not those of memory ordering.
std::shared_ptr<gpu::Gpu> make_stand_in(Model model = Model::Cuda);

/// One that only writes OpenCL C, for such a device.
std::shared_ptr<gpu::Gpu> make_opencl_writer(const opencl::Capabilities& device,
                                             bool is_fast_math = false);

/// One that only writes PTX, for a real GPU's geometry; null if there is no libdevice.
std::shared_ptr<gpu::Gpu> make_ptx_writer(bool is_fast_math = false);

} // namespace weft::test
