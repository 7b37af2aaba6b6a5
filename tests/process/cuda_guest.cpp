// The "ptx" back end over a mock driver, beside what else an application does with CUDA.
#include <algorithm>
#include <array>
#include <optional>

#include <weft/run_options.hpp>

#include "tests/process/apart.hpp"
#include "tests/process/mocked.hpp"

namespace weft::test {
namespace {

using doctest::Contains;

auto bytes(std::int64_t count) { return fill(shape(count), std::uint8_t{1}); }

TEST_CASE_FIXTURE(Mocked, "a first run in a stream that is being captured is refused untouched") {
  apart([&] {
    CUstream_st* const stream = driver.begin_capture();
    const Backend gpu = backend("ptx").with({.stream = stream});
    const auto doubled = compile(gpu, [](const Acc<Vector<int>>& xs) { return xs * 2; });
    std::array<int, 1> host{};
    driver.calls.clear();
    REQUIRE_THROWS_WITH_AS(run(gpu, bytes(10)), Contains("graph is capturing"), UnsupportedError);
    REQUIRE_THROWS_AS(doubled(Vector<int>{1}), UnsupportedError);
    REQUIRE_THROWS_AS(run_into(gpu, host, fill(shape(1), 1)), UnsupportedError);
    for (const std::string& name : driver.calls) {
      CAPTURE(name);
      REQUIRE((name.starts_with("cuCtxP") || name == "cuStreamIsCapturing"));
    }
    driver.captured_stream = nullptr;
    REQUIRE(run(gpu, bytes(10)).size() == 10);
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "the default stream is refused while a blocking one is being captured") {
  apart([&] {
    const Backend gpu = backend("ptx");
    const auto array = run(gpu, bytes(10));
    const auto view = view_of(gpu, array);
    driver.begin_capture();
    REQUIRE_THROWS_WITH_AS(run(gpu, sum(use(view))), Contains("graph is capturing"),
                           UnsupportedError);
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "work in Weft's own stream leaves the capture of another whole") {
  apart([&] {
    driver.begin_capture();
    const Backend gpu = backend("ptx");
    int mode_in_call = -1;
    const Foreign<Vector<int>()> library{
        .device = [&](auto... /*all*/) { mode_in_call = mock_capture_mode(); }};
    REQUIRE(run(gpu, use(Vector<int>{1, 2}) + 1).to_vector().size() == 2);
    run(gpu, foreign(library, fill(shape(3), 0)));
    REQUIRE(mode_in_call == MockDriver::global_mode);
    require_no_leak();
    REQUIRE(std::ranges::count(driver.calls, "cuMemFree_v2") != 0);
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "managed memory is taken whichever device its view names") {
  apart([&] {
    const Backend gpu = backend("ptx");
    auto* const managed = static_cast<int*>(driver.allocate_managed(8 * sizeof(int)));
    const Vector<int> unmanaged = run(gpu, fill(shape(8), 1));
    for (const int ordinal : {0, 1}) {
      const auto view = row_major({8}, managed).on_device(ordinal);
      const auto even = strided({4}, {2}, managed).on_device(ordinal);
      REQUIRE(run(gpu, use(view) + 1).size() == 8);
      const auto borrowed = borrow(view);
      REQUIRE(view_of(gpu, borrowed).data == managed);
      const std::int64_t downloaded = gpu.stats().bytes_to_host;
      run_into(gpu, view, use(view) + 1);
      run_into(gpu, even, use(even) + 1);
      REQUIRE(gpu.stats().bytes_to_host == downloaded);
      REQUIRE_THROWS(run(gpu, sum(use(row_major({9}, managed).on_device(ordinal)))));
    }
    REQUIRE_THROWS_WITH_AS(run(gpu, sum(use(view_of(gpu, unmanaged).on_device(1)))),
                           Contains("device 1"), UnsupportedError);
    require_good_manners();
  });
}

/// Once the device is lost, nothing that Weft had there may reach the driver.
void require_lost(const Backend& gpu, std::optional<Vector<int>>& unread, const char* reason) {
  const std::size_t calls = mock_driver().calls.size();
  REQUIRE_THROWS_WITH_AS(run(gpu, fill(shape(4), 1)), Contains(reason), BackendError);
  REQUIRE_THROWS_WITH_AS((*unread)(0), Contains(reason), BackendError);
  REQUIRE_THROWS_WITH_AS(run(backend("cpu"), sum(*unread)), Contains(reason), BackendError);
  REQUIRE_THROWS_WITH_AS(view_of(gpu, *unread), Contains(reason), BackendError);
  unread.reset();
  gpu.release_memory();
  REQUIRE(mock_driver().calls.size() == calls);
  REQUIRE(run(backend("cpu"), sum(bytes(10)))() == 10);
}

TEST_CASE_FIXTURE(Mocked, "a child of fork is refused the GPU that its parent opened") {
  apart([&] {
    const Backend gpu = backend("ptx");
    std::optional unread = run(gpu, fill(shape(4), 1));
    const Vector<int> read = run(gpu, fill(shape(4), 1));
    const int first = read(0);
    apart([&] {
      apart([&] { require_lost(gpu, unread, "forked"); });
      require_lost(gpu, unread, "forked");
      REQUIRE(read(0) == first);
      REQUIRE_THROWS_WITH_AS(backend("ptx", {.fast_math = true}), Contains("forked"), BackendError);
      REQUIRE(std::ranges::count(available_backends(), "ptx", &Backend::name) == 0);
    });
    REQUIRE(unread->to_vector().size() == 4);
    require_good_manners();
  });
}

TEST_CASE_FIXTURE(Mocked, "after the device is reset, its use is an error and no crash") {
  apart([&] {
    const Backend gpu = backend("ptx");
    std::optional unread = run(gpu, fill(shape(4), 1));
    ++driver.context_id;
    require_lost(gpu, unread, "cudaDeviceReset");
    require_good_manners();
  });
}

} // namespace
} // namespace weft::test
