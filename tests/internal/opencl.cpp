// What the OpenCL back end makes of devices that are not here, and its disk cache on one that is.
#include <string>

#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "backend-opencl/opencl_gpu.hpp"
#include "gpu/device.hpp"
#include "jit/runtime/engine.hpp"
#include "tests/internal/stand_in.hpp"
#include "tests/support/check.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::test {
namespace {

using doctest::Contains;
using opencl::Capabilities;

template <class A>
doctest::String source_on(const Capabilities& device, const Acc<A>& program,
                          bool is_fast_math = false) {
  const Backend writer(
      jit::make_engine(gpu::make_device(make_opencl_writer(device, is_fast_math))));
  return explain(writer, program).source().c_str();
}

bool has_device() {
  try {
    return opencl::device_count() != 0;
  } catch (const BackendError&) {
    return false;
  }
}

Capabilities capable() {
  return {.largest_block = 256,
          .local_bytes = 64 << 10,
          .extensions = {"cl_khr_fp64", "cl_khr_int64_base_atomics"},
          .has_subnormals = true,
          .divides_exactly = true};
}

TEST_CASE("only NVIDIA's compiler is kept from counting a loop that leaves its bound") {
  const auto walked = [](const Index& start) {
    return while_loop([](const Index& n) { return 0 < n && n < 40; },
                      [](const Index& n) { return n - 3; }, start);
  };
  const auto program = map(walked, Vector<std::int64_t>{1, 2});
  Capabilities device = capable();
  CHECK(source_on(device, program) != Contains("unknown_zero"));
  device.takes_ptx = true;
  CHECK(source_on(device, program) == Contains("#define unknown_zero"));
}

TEST_CASE("what an OpenCL device lacks is an error that names it") {
  const auto xs = use(Vector<int>{1, 2});
  const auto lacks = [](const auto& program, const char* what) {
    check_throws<UnsupportedError>([&] { source_on({}, program); }, {what});
    CHECK(source_on(capable(), program) == Contains("__kernel"));
  };
  lacks(cast<double>(xs), "doubles");
  lacks(scatter(std::plus{}, xs, fill(shape(3), 0L), 1L), "64-bit atomics");
  lacks(cast<float>(xs) * 3, "subnormal");
  lacks(use(Vector<float>{1}) > 0, "subnormal");
  CHECK(source_on({}, cast<float>(xs) * 3, true) == Contains("__kernel"));
  CHECK(source_on({}, scanl1(std::plus{}, gather(xs, xs))) == Contains("atomic_cmpxchg"));
}

TEST_CASE("an OpenCL device that divides floats roughly divides them as doubles") {
  const auto xs = use(Vector<float>{1, 2});
  Capabilities device = capable();
  CHECK(source_on(device, sqrt(1 / xs)) != Contains("double"));
  device.divides_exactly = false;
  CHECK(source_on(device, 1 / xs) == Contains("(double)"));
  CHECK(source_on(device, sqrt(xs)) == Contains("sqrt((double)"));
}

TEST_CASE("OpenCL C uses sub-groups, and waits for other blocks, only where it may") {
  const auto totals = scanl1(std::plus{}, use(Vector<int>(std::vector<int>(100'000))));
  Capabilities device = capable();
  CHECK(source_on(device, totals) == Contains("scan_tree"));
  CHECK(source_on(device, totals) != Contains("from_thread"));
  device.sub_group_size = 64;
  CHECK(source_on(device, totals) == Contains("scan_tree"));
  CHECK(source_on(device, totals) == Contains("sub_group_shuffle"));
  device.sub_group_size = 32;
  device.takes_ptx = true;
  CHECK(source_on(device, totals) != Contains("scan_tree"));
  CHECK(source_on(device, totals) == Contains("shfl.sync"));
}

TEST_CASE("a block fits an OpenCL device's work-groups and local memory") {
  const auto sizes_for = [](int sub_group, int largest_block, int local_kib) {
    const gpu::Geometry geometry = opencl::geometry_for({.is_gpu = true,
                                                         .largest_block = largest_block,
                                                         .local_bytes = local_kib << 10,
                                                         .sub_group_size = sub_group});
    return std::pair{geometry.warp_size, geometry.block_size};
  };
  CHECK(sizes_for(32, 1024, 48) == std::pair{32, 256});
  CHECK(sizes_for(64, 256, 32) == std::pair{64, 64});
  CHECK(sizes_for(64, 32, 32) == std::pair{1, 16});
  CHECK(sizes_for(1, 1024, 64) == std::pair{1, 64});
  check_throws<BackendError>([&] { sizes_for(1, 8, 32); }, {"work-groups", "16"});
}

TEST_CASE("no name of a user's file enters OpenCL C") {
  const auto xs = use(Vector<int>{1, 2});
  const auto checked = gather(xs, xs);
  CHECK(doctest::String(explain(interpreter(), checked).source().c_str()) ==
        Contains("opencl.cpp"));
  CHECK(source_on({}, checked) != Contains(".cpp"));
}

TEST_CASE("OpenCL's binaries come back from the disk cache" * doctest::skip(!has_device())) {
  const TemporaryFolder folder;
  for (const int loaded : {0, 1}) {
    const Backend fresh(jit::make_engine(gpu::make_device(opencl::open_gpu({})),
                                         {.folder = folder.path(), .build = "test"}));
    CHECK(run(fresh, use(Vector<int>{1, 2}) * 3) == Vector<int>{3, 6});
    CHECK(fresh.stats().kernels_loaded == loaded);
    CHECK(fresh.stats().kernels_compiled == 1 - loaded);
  }
}

} // namespace
} // namespace weft::test
