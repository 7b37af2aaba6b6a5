#include "backend-opencl/devices.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include <weft/error.hpp>

namespace weft::opencl {
namespace {

template <class T>
T info(cl_device_id device, cl_device_info question) {
  return ask<T>(Api::instance().device_info, device, question);
}

std::string platform_info(cl_device_id device, cl_platform_info question) {
  return ask<std::string>(Api::instance().platform_info,
                          info<cl_platform_id>(device, CL_DEVICE_PLATFORM), question);
}

bool is_gpu(cl_device_id device) {
  return (info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

/// A loader with no platform, and a platform with no device, say so with an error.
template <class Id>
std::vector<Id> list(const auto& function, auto... owner) {
  cl_uint count = 0;
  if (function.unchecked(owner..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  function(owner..., count, ids.data(), nullptr);
  return ids;
}

std::vector<cl_device_id> find_devices() {
  const Api& api = Api::instance();
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : list<cl_platform_id>(api.platforms))
    std::ranges::copy(list<cl_device_id>(api.devices, platform, CL_DEVICE_TYPE_ALL),
                      std::back_inserter(devices));
  if (devices.empty()) {
    throw BackendError("opencl: the loader finds no device; install your device's driver, and "
                       "check that clinfo lists it");
  }
  std::ranges::stable_partition(devices, is_gpu);
  return devices;
}

int sub_group_size_of(cl_device_id device, const Capabilities& known) {
  if (known.takes_ptx) return info<cl_int>(device, CL_DEVICE_WARP_SIZE_NV);
  // A processor does well with a stretch for each thread. And Intel's runtime crashes in a kernel
  // of three lines that has sub-groups, a barrier and an endless loop that no thread enters.
  if (!known.is_gpu || !known.has("cl_khr_subgroup_shuffle")) return 1;
  if (known.has("cl_intel_required_subgroup_size")) {
    const auto sizes = info<std::vector<std::size_t>>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
    return std::ranges::count(sizes, 16) != 0 ? 16 : 1;
  }
  return known.has("cl_amd_device_attribute_query")
             ? info<cl_int>(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD)
             : 1;
}

} // namespace

const std::vector<cl_device_id>& all_devices() {
  static const auto* const devices = new std::vector(find_devices());
  return *devices;
}

Capabilities capabilities_of(cl_device_id device) {
  if (info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE)
    throw BackendError("opencl: " + name_of(device) +
                       " is big-endian, which Weft does not support");
  const auto single = info<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const std::size_t largest_block =
      std::min(info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
               info<std::vector<std::size_t>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES).front());
  const auto version = info<std::string>(device, CL_DEVICE_VERSION); // "OpenCL 3.0 …"
  std::istringstream extensions(info<std::string>(device, CL_DEVICE_EXTENSIONS));
  Capabilities found{.version = std::atoi(version.c_str() + version.find(' ') + 1),
                     .is_gpu = is_gpu(device),
                     .compute_units = info<cl_int>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                     .largest_block = static_cast<int>(std::min<std::size_t>(largest_block, 1024)),
                     .local_bytes = info<cl_long>(device, CL_DEVICE_LOCAL_MEM_SIZE),
                     .parameter_bytes = info<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE),
                     .extensions = {std::istream_iterator<std::string>(extensions), {}},
                     .has_subnormals = (single & CL_FP_DENORM) != 0,
                     .divides_exactly = (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
                     .has_fma = (single & CL_FP_FMA) != 0};
  // From Volta on, the threads of a warp also make progress apart. Other runtimes for NVIDIA's
  // cards answer the first question too.
  found.takes_ptx = found.has("cl_nv_device_attribute_query") &&
                    found.has("cl_nv_compiler_options") &&
                    info<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 7;
  found.sub_group_size = sub_group_size_of(device, found);
  return found;
}

std::string name_of(cl_device_id device) {
  return info<std::string>(device, CL_DEVICE_NAME) + ", by " +
         platform_info(device, CL_PLATFORM_NAME);
}

std::string identity_of(cl_device_id device) {
  return name_of(device) + '\n' + platform_info(device, CL_PLATFORM_VERSION) + '\n' +
         info<std::string>(device, CL_DEVICE_VERSION) + '\n' +
         info<std::string>(device, CL_DRIVER_VERSION) + '\n' +
         info<std::string>(device, CL_DEVICE_EXTENSIONS);
}

} // namespace weft::opencl
