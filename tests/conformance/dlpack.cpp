// Tensors from and to other libraries.
#include "tests/support/test.hpp"

#include <dlpack/dlpack.h>

// Debian's header is older than versioned tensors, so these are declared as DLPack 1.0 has them.
#ifndef DLPACK_MAJOR_VERSION
// NOLINTBEGIN(readability-identifier-naming)
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};
struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
// NOLINTEND(readability-identifier-naming)
#endif

#include <weft/dlpack.hpp>

namespace weft::test {
namespace {

TEST_CASE("a DLPack tensor is read through its offset and strides") {
  std::array<float, 7> data{0, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> extents{2, 3};
  std::array<std::int64_t, 2> strides{1, 2};
  DLTensor tensor{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents.data(), nullptr, 4};
  check(use(view_of<float, 2>(tensor)), {{1, 2, 3}, {4, 5, 6}});
  tensor.strides = strides.data();
  check(use(view_of<const float, 2>(tensor)), {{1, 3, 5}, {2, 4, 6}});

  check_throws<UnsupportedError>([&] { view_of<int, 2>(tensor); }, {"float32", "int32"});
  check_throws<UnsupportedError>([&] { view_of<Half, 1>(tensor); },
                                 {"rank 2", "float16 of rank 1"});
  tensor.device = {kDLCUDA, 3};
  CHECK(view_of<float, 2>(tensor).device == 3);
  CHECK(!view_of<float, 2>(tensor).is_managed);
  tensor.device = {kDLCUDAManaged, 0};
  CHECK(view_of<float, 2>(tensor).is_managed);
  tensor.device = {kDLVulkan, 0};
  check_throws<UnsupportedError>([&] { view_of<float, 2>(tensor); }, {"device"});
}

TEST_CASE("an exported tensor is the result's own memory, until its deleter is called") {
  on_each_backend([](const Backend& backend) {
    const std::int64_t before = backend.stats().bytes_in_use;
    DLManagedTensor* managed = nullptr;
    const Stats cost = cost_of(backend, [&] {
      const Matrix<std::uint8_t> result = run(backend, iota<std::uint8_t>(shape(2, 2)));
      managed = to_dlpack(backend, result);
      CHECK(managed->dl_tensor.data == view_of(backend, result).data);
    });
    CHECK(cost.bytes_to_host == (is_opencl(backend) ? 4 : 0));
    CHECK(backend.stats().bytes_in_use == before + 4);
    CHECK(managed->dl_tensor.device.device_type == (is_cuda(backend) ? kDLCUDA : kDLCPU));
    CHECK(run(backend, use(view_of<std::uint8_t, 2>(managed->dl_tensor))) ==
          Matrix<std::uint8_t>{{0, 1}, {2, 3}});
    managed->deleter(managed);
    CHECK(backend.stats().bytes_in_use == before);
  });
}

TEST_CASE("a versioned tensor is exported read-only, and its flag and version are honoured") {
  on_each_backend([](const Backend& backend) {
    const std::int64_t before = backend.stats().bytes_in_use;
    auto* managed = to_dlpack_versioned(backend, run(backend, iota<int>(shape(2), 5)));
    CHECK(run(backend, use(view_of<const int, 1>(*managed))) == Vector<int>{5, 6});
    check_throws<UnsupportedError>([&] { view_of<int, 1>(*managed); }, {"read-only", "const"});

    DLManagedTensorVersioned other = *managed;
    other.flags = 0;
    CHECK(view_of<int, 1>(other).data == managed->dl_tensor.data);
    other.version.major = 7;
    check_throws<UnsupportedError>([&] { view_of<const int, 1>(other); }, {"DLPack 7"});
    managed->deleter(managed);
    CHECK(backend.stats().bytes_in_use == before);
  });
}

} // namespace
} // namespace weft::test
