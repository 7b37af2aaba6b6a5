// Tensors from and to other libraries.
#include "tests/support/test.hpp"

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
    CHECK(cost.bytes_to_host == 0);
    CHECK(backend.stats().bytes_in_use == before + 4);
    CHECK(managed->dl_tensor.device.device_type == (has_own_memory(backend) ? kDLCUDA : kDLCPU));
    CHECK(run(backend, use(view_of<std::uint8_t, 2>(managed->dl_tensor))) ==
          Matrix<std::uint8_t>{{0, 1}, {2, 3}});
    managed->deleter(managed);
    CHECK(backend.stats().bytes_in_use == before);
  });
}

} // namespace
} // namespace weft::test
