// What an OpenCL device can do, and what follows from that for the skeletons. None of this needs a
// device.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "gpu/gpu.hpp"

namespace weft::opencl {

/// The defaults are the least that OpenCL 1.2 promises.
struct Capabilities {
  int version = 1; ///< The major one.
  bool is_gpu = false;
  int compute_units = 1;
  int largest_block = 16;
  std::int64_t local_bytes = 32 << 10;
  std::size_t parameter_bytes = 1024;
  std::set<std::string, std::less<>> extensions = {};

  /// NVIDIA's runtime offers no sub-groups, float atomics or fences, but takes inline PTX for them.
  bool takes_ptx = false;
  /// Of a sub-group that can shuffle, if every kernel can be given the same. Otherwise 1.
  int sub_group_size = 1;

  // Of `float`s.
  bool has_subnormals = false;
  bool divides_exactly = false; ///< And takes roots so.
  bool has_fma = false;

  [[nodiscard]] bool has(std::string_view extension) const {
    return extensions.contains(extension);
  }
};

/// `BackendError` if the device's work-groups are too small for the skeletons.
gpu::Geometry geometry_for(const Capabilities& device);
std::string build_options(const Capabilities& device, bool is_fast_math);

} // namespace weft::opencl
