// Running out of host memory, and running for long.
#include <doctest/doctest.h>
#include <malloc.h>
#include <sys/resource.h>

#include "tests/process/apart.hpp"
#include "tests/process/workload.hpp"

namespace weft::test {
namespace {

using doctest::Contains;

constexpr std::int64_t mebibyte = 1 << 20;

void allow_only(std::int64_t more_bytes) {
  const rlimit limit{static_cast<rlim_t>(footprint().mapped + more_bytes), RLIM_INFINITY};
  REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

void lift_cap() {
  const rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

auto bytes(std::int64_t count) { return fill(shape(count), std::uint8_t{1}); }

TEST_CASE("absurd sizes are refused, and later runs work") {
  apart([] {
    for (const char* name : {"interpreter", "cpu"}) {
      const Backend device = backend(name);
      REQUIRE_THROWS_WITH_AS(run(device, bytes(1LL << 45)), Contains("35184372088832"),
                             OutOfMemoryError);
      REQUIRE_THROWS_AS(run(device, fill(shape(1LL << 62), 1.0)), OutOfMemoryError);
      REQUIRE_THROWS_AS(run(device, fill(shape(1LL << 40, 1LL << 40), 1)), ShapeError);
      REQUIRE(device.stats().bytes_in_use == 0);
      REQUIRE(run(device, bytes(2)) == Vector<std::uint8_t>{1, 1});
    }
  });
}

TEST_CASE("under a cap, the pool is emptied first, and later runs work" *
          doctest::skip(is_sanitized)) {
  apart([] {
    const Backend cpu = backend("cpu", {.threads = 1});
    run(cpu, bytes(128 * mebibyte));
    allow_only(64 * mebibyte);
    REQUIRE(run(cpu, bytes(160 * mebibyte))(7) == 1);
    REQUIRE_THROWS_WITH_AS(run(cpu, bytes(256 * mebibyte)), Contains("268435456 bytes"),
                           OutOfMemoryError);
    REQUIRE(cpu.stats().bytes_in_use == 0);
    REQUIRE(computes_correctly(cpu, 0));
  });
}

TEST_CASE("however little room there is, a first run works or says so" *
          doctest::skip(is_sanitized)) {
  for (std::int64_t room = 0; room <= 48; room += 3) {
    CAPTURE(room);
    apart([&] {
      // Tracing gets its memory from what the heap already has.
      const auto program = sum(scanl1(std::plus{}, compute(fill(shape(mebibyte), 1L))));
      const std::int64_t expected = mebibyte * (mebibyte + 1) / 2;
      allow_only(room * mebibyte);
      std::optional<std::int64_t> total;
      try {
        total = run(backend("cpu"), program)();
      } catch (const OutOfMemoryError&) {
        total.reset();
      }
      lift_cap();
      REQUIRE(total.value_or(expected) == expected);
      REQUIRE((room != 0 || !total));
      REQUIRE(run(backend("cpu"), program)() == expected);
    });
  }
}

TEST_CASE("a program too large to plan in the room left is refused" * doctest::skip(is_sanitized)) {
  apart([] {
    auto chain = use(Vector<int>{0});
    for (int k = 0; k != 100'000; ++k) chain = chain + 1;
    const Backend cpu = backend("cpu");
    allow_only(mebibyte);
    REQUIRE_THROWS_AS(run(cpu, chain), OutOfMemoryError);
    lift_cap();
    REQUIRE(computes_correctly(cpu, 0));
  });
}

TEST_CASE("a million runs leave memory flat" * doctest::skip(is_sanitized)) {
  apart([] {
    const Backend cpu = backend("cpu");
    const auto total =
        compile(cpu, [](Index n, Index x) { return sum(compute(fill(shape(n), x))); });
    const auto run_many = [&](std::int64_t count) {
      std::int64_t wrong = 0;
      for (std::int64_t k = 0; k != count; ++k) {
        const std::int64_t n = k % 1000;
        const auto found = k % 8 == 0 ? run(cpu, sum(fill(shape(n), k))) : total(n, k);
        wrong += found() == n * k ? 0 : 1;
        if (k % 1000 == 0) REQUIRE_THROWS_AS(total(-1, k), ShapeError);
      }
      REQUIRE(wrong == 0);
    };
    run_many(10'000);
    const std::size_t heap = mallinfo2().uordblks;
    const Footprint before = footprint();
    run_many(1'000'000);
    REQUIRE(mallinfo2().uordblks <= heap + (64 << 10));
    REQUIRE(footprint().mapped <= before.mapped + mebibyte);
  });
}

} // namespace
} // namespace weft::test
