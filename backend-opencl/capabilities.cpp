#include "backend-opencl/capabilities.hpp"

#include <algorithm>

#include <weft/error.hpp>

namespace weft::opencl {
namespace {

constexpr int smallest_block = 16;
/// What a short sort or a Fourier transform takes.
constexpr int local_bytes_per_thread = 160;
/// A runtime keeps some of the local memory for itself.
constexpr int reserved_local_bytes = 64;

} // namespace

gpu::Geometry geometry_for(const Capabilities& device) {
  if (device.largest_block < smallest_block) {
    throw BackendError("opencl: this device's work-groups have at most " +
                       std::to_string(device.largest_block) + " work-items, and Weft needs " +
                       std::to_string(smallest_block));
  }
  const std::int64_t local_bytes = device.local_bytes - reserved_local_bytes;
  // Skeletons combine a block's warps one after another, so it has at most 64. A processor runs a
  // block on one core, and gains nothing from more than a few.
  int block_size = device.is_gpu ? 64 : smallest_block;
  if (device.sub_group_size > 1) block_size = 256;
  while (block_size > smallest_block &&
         (block_size > device.largest_block || block_size * local_bytes_per_thread > local_bytes))
    block_size /= 4;
  return {.warp_size = device.sub_group_size <= block_size ? device.sub_group_size : 1,
          .block_size = block_size,
          .largest_block = device.largest_block,
          .multiprocessors = device.compute_units,
          .shared_bytes = std::min<std::int64_t>(local_bytes, 48 << 10),
          .most_shared_bytes = local_bytes,
          .has_forward_progress = device.takes_ptx,
          .replays_graphs = false};
}

std::string build_options(const Capabilities& device, bool is_fast_math) {

  const int language = device.takes_ptx ? 1 : std::min(device.version, 3);
  const std::string options =
      "-w -cl-std=CL" + std::to_string(language) + (language == 1 ? ".2" : ".0");
  // Not -cl-fast-relaxed-math: NaNs and infinities keep their meaning.
  // Subnormal doubles stay too, and only NVIDIA's runtime is known to flush floats alone.
  if (is_fast_math)
    return options + " -cl-mad-enable -cl-no-signed-zeros" +
           (device.takes_ptx ? " -cl-denorms-are-zero" : "");
  return device.divides_exactly ? options + " -cl-fp32-correctly-rounded-divide-sqrt" : options;
}

} // namespace weft::opencl
