// The "ptx" back end over a mock driver, which fails in each way that a real one can.
#include <algorithm>
#include <array>
#include <set>

#include <doctest/doctest.h>

#include <weft/run_options.hpp>
#include <weft/weft.hpp>

#include "tests/process/apart.hpp"
#include "tests/process/mocked.hpp"

namespace weft::test {
namespace {

using doctest::Contains;

/// Opens the device, uploads, clears, compiles, launches, reads a scalar and downloads.
void use_gpu(const Backend& gpu) {
  const std::string name = gpu.device_name();
  REQUIRE(name == "Mock GPU");
  const Vector<int> xs(std::vector<int>(100'000));
  const auto [kept, doubled] =
      run(gpu, filter([](const Exp<int>& x) { return x > 0; }, xs), use(xs) * 2);
  const std::vector<int> elements = doubled.to_vector();
  REQUIRE(elements.size() == 100'000);
}

/// Goes through the ring both ways, uses device memory in the default stream, and calls out.
void share_gpu(const Backend& gpu) {
  static std::array<int, 1 << 20> host;
  const Vector<int> large = run(gpu, use(borrow(host)) + 1);
  const Foreign<Vector<int>(Vector<int>)> library{.device = [](auto... /*all*/) {}};
  const auto memory = use(view_of(gpu, large));
  const auto [same, made] = run(gpu, memory, foreign(library, memory, memory * 2));
  const std::span elements = same.span();
  REQUIRE(elements.size() == host.size());
}

auto bytes(std::int64_t count) { return fill(shape(count), std::uint8_t{1}); }

/// Each failure has a process of its own. The calls that `work` makes must include `expected`.
void fail_each_call(Mocked& mocked, void (*use)(const Backend&),
                    std::initializer_list<const char*> expected) {
  MockDriver& driver = mocked.driver;
  const std::string folder = mocked.folder.path();
  const auto work = [&] { use(mocked.gpu()); };
  apart([&] {
    // The disk cache saves each of the other processes from compiling.
    setenv("WEFT_CACHE_DIR", folder.c_str(), 1);
    work();
    std::ofstream out(folder + "/calls");
    for (const std::string& name : driver.calls) out << name << '\n';
    mocked.require_no_leak();
    mocked.require_good_manners();
  });

  std::ifstream names(folder + "/calls");
  std::set<std::string> failed;
  std::size_t number = 0;
  for (std::string name; names >> name; failed.insert(name), ++number) {
    CAPTURE(name);
    CAPTURE(number);
    const bool destroys_event = name == "cuEventDestroy_v2";
    const auto after_failure = [&](MockDriver::Result failure, int repeats, const auto& first_use) {
      apart([&] {
        setenv("WEFT_CACHE_DIR", folder.c_str(), 1);
        driver.failing_call = number;
        driver.failure = failure;
        driver.repeats = repeats;
        first_use();
        REQUIRE(driver.calls.at(driver.failing_call) == name);
        mocked.require_good_manners();
        driver.repeats = 0;
        work();
        mocked.require_no_leak(destroys_event ? 1 : 0);
        mocked.require_good_manners();
      });
    };

    if (destroys_event || name == "cuCtxPopCurrent_v2") {
      after_failure(MockDriver::Unknown, 0, work); // A destructor cannot report it.
      continue;
    }
    after_failure(MockDriver::Unknown, 1, [&] {
      REQUIRE_THROWS_WITH_AS(work(), Contains("CUDA_ERROR_UNKNOWN"), BackendError);
    });
    if (name == "cuInit" || name == "cuDriverGetVersion") continue;
    after_failure(MockDriver::OutOfMemory, 0, work);
    // Emptying the pool makes these calls too, which would take the second failure.
    if (name == "cuStreamSynchronize" || name == "cuCtxPushCurrent_v2") continue;
    after_failure(MockDriver::OutOfMemory, 1, [&] { REQUIRE_THROWS_AS(work(), OutOfMemoryError); });
  }
  for (const char* name : expected) CHECK(failed.contains(name));
}

TEST_CASE_FIXTURE(Mocked, "each driver call fails in turn, nothing leaks, and later runs work") {
  options.threads = 1; // Kernels then compile in turn, and the calls have a fixed order.
  fail_each_call(*this, use_gpu,
                 {"cuInit", "cuMemAlloc_v2", "cuLibraryLoadData", "cuLaunchKernel"});
}

TEST_CASE_FIXTURE(Mocked, "the same holds with the caller's memory, stream and function") {
  fail_each_call(*this, share_gpu,
                 {"cuEventRecord", "cuEventSynchronize", "cuStreamWaitEvent",
                  "cuMemcpyDtoDAsync_v2", "cuPointerGetAttributes", "cuStreamIsCapturing"});
}

TEST_CASE_FIXTURE(Mocked, "with many threads, a kernel that cannot load fails the run cleanly") {
  options.threads = 4;
  for (const char* entry : {"cuLibraryLoadData", "cuLibraryGetModule", "cuModuleGetFunction"}) {
    CAPTURE(entry);
    apart([&] {
      driver.broken_entry = entry;
      REQUIRE_THROWS_WITH_AS(use_gpu(gpu()), Contains("CUDA_ERROR_UNKNOWN"), BackendError);
      driver.broken_entry.clear();
      use_gpu(gpu());
      require_no_leak();
      require_good_manners();
    });
  }
}

TEST_CASE_FIXTURE(Mocked, "a GPU with no room for a context is not among the available back ends") {
  const std::string record = folder.path() + "/number";
  apart([&] {
    REQUIRE(std::ranges::count(available_backends(), "ptx", &Backend::name) == 1);
    std::ofstream(record) << std::ranges::find(driver.calls, "cuDevicePrimaryCtxRetain") -
                                 driver.calls.begin();
  });
  apart([&] {
    std::ifstream(record) >> driver.failing_call;
    driver.failure = MockDriver::OutOfMemory;
    driver.repeats = 1;
    REQUIRE(std::ranges::count(available_backends(), "ptx", &Backend::name) == 0);
  });
}

TEST_CASE_FIXTURE(Mocked, "a launch may have 2^31 - 1 thread blocks, and more says what to do") {
  apart([&] {
    const auto overwrite = [](std::int64_t blocks) {
      constexpr std::int64_t elements_per_block = 256 * 2;
      const auto zeros = fill(shape(blocks * elements_per_block), std::int64_t{0});
      return run(backend("ptx"), scatter(zeros, Vector<std::int64_t>{1}, zeros));
    };
    REQUIRE_THROWS_WITH_AS(overwrite(1LL << 31),
                           Contains("2147483648 thread blocks, more than a launch can have; split"),
                           UnsupportedError);
    REQUIRE(overwrite((1LL << 31) - 1).size() == 1);
    require_no_leak();
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "a full GPU has its pool emptied, and then is an OutOfMemoryError") {
  apart([&] {
    const Backend gpu = backend("ptx");
    run(gpu, bytes(60 << 20));
    REQUIRE(driver.device_bytes() >= 60 << 20);
    {
      const auto held = run(gpu, bytes(220 << 20));
      REQUIRE_THROWS_WITH_AS(run(gpu, bytes(64 << 20)), Contains("67108864 bytes on Mock GPU"),
                             OutOfMemoryError);
      REQUIRE_THROWS_AS(run(gpu, bytes(1LL << 50)), OutOfMemoryError);
    }
    REQUIRE(run(gpu, bytes(64 << 20)).size() == 64 << 20);
    require_no_leak();
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "a sticky error says that the process must start again") {
  apart([&] {
    {
      const auto stranded = run(backend("ptx"), bytes(10));
      driver.sticky = MockDriver::IllegalAddress;
      REQUIRE_THROWS_WITH_AS(use_gpu(gpu()), Contains("CUDA_ERROR_ILLEGAL_ADDRESS"), BackendError);
      REQUIRE_THROWS_WITH_AS(stranded(0), Contains("until the process is restarted"), BackendError);
    }
    backend("ptx").release_memory();
    require_good_manners();
    REQUIRE(run(backend("cpu"), sum(bytes(10)))() == 10);
  });
}

TEST_CASE_FIXTURE(Mocked, "a driver or a device that will not do is named") {
  apart([&] {
    driver.version = 11080;
    REQUIRE_THROWS_WITH_AS(backend("ptx"), Contains("CUDA 11.8; install"), BackendError);
    driver.version = 13000;
    REQUIRE_THROWS_WITH_AS(backend("ptx", {.device = 1}), Contains("6.1"), BackendError);
    REQUIRE_THROWS_WITH_AS(backend("ptx", {.device = 2}), Contains("no device 2"), BackendError);
    REQUIRE(driver.context_references == 0);
  });
}

TEST_CASE_FIXTURE(Mocked, "an operation with more inputs than a kernel can take says what to do") {
  apart([&] {
    const auto wide = [](Index i) {
      Exp<int> total = 0;
      for (int k = 0; k != 4100; ++k) total += use(Vector<int>{k})(i);
      return total;
    };
    REQUIRE_THROWS_WITH_AS(run(backend("ptx"), generate(shape(1), wide)),
                           Contains("can take 4095; split it"), UnsupportedError);
    require_no_leak();
  });
}

} // namespace
} // namespace weft::test
