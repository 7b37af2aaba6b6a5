// Arrays of more than 2^32 elements. They need WEFT_TEST_HUGE=1, and up to 13 GiB.
#include "tests/support/test.hpp"

#include <cstdlib>

namespace weft::test {
namespace {

constexpr int64_t period = 251; // A prime, so that a position that wraps gives another element.

uint8_t element_at(int64_t position) { return static_cast<uint8_t>(position % period); }

int64_t total_of_first(int64_t count) {
  const int64_t rest = count % period;
  return count / period * (period * (period - 1) / 2) + rest * (rest - 1) / 2;
}

/// Compares places on either side of 2^31 and 2^32, and the last, without fetching the array.
void check_places(const Backend& backend, const Acc<Vector<uint8_t>>& program, int64_t size,
                  const std::function<uint8_t(int64_t)>& expected) {
  const Vector<uint8_t> result = run(backend, program);
  REQUIRE(result.size() == size);
  std::vector<int64_t> places{0, size - 1};
  for (const int64_t edge : {int64_t{1} << 31, int64_t{1} << 32})
    for (const int64_t place : {edge - 1, edge, edge + 77})
      places.push_back(std::min(place, size - 1));
  std::vector<uint8_t> wanted;
  for (const int64_t place : places) wanted.push_back(expected(place));
  CHECK(run(backend, gather(Vector<int64_t>(places), result)) == Vector<uint8_t>(wanted));
}

TEST_CASE("map, fold, scan, filter, sort and permute work beyond 2^32 elements" *
          doctest::skip(std::getenv("WEFT_TEST_HUGE") == nullptr)) {
  on_each_backend([](const Backend& backend) {
    const int64_t size = is_compiled(backend) ? capped(period * 17'200'000) : period * 10;
    const auto xs =
        use(run(backend, generate(shape(size), [](Index i) { return cast<uint8_t>(i % period); })));
    const int64_t zeros = (size + period - 1) / period;

    check_places(backend, xs + 3, size, [](int64_t i) { return element_at(i) + 3; });
    CHECK(run(backend, sum(xs))() == total_of_first(size));
    check_places(backend, scanl1(std::plus{}, xs), size,
                 [](int64_t i) { return total_of_first(i + 1); });
    check_places(backend, filter([](const Exp<uint8_t>& x) { return x != 0; }, xs), size - zeros,
                 [](int64_t i) { return 1 + i % (period - 1); });

    const auto sorted = run(backend, sort(xs));
    CHECK(run(backend, gather(Vector<int64_t>{zeros - 1, zeros, size - 1}, sorted)) ==
          Vector<uint8_t>{0, 1, period - 1});
    CHECK(run(backend, count_if(init(sorted) > tail(sorted)))() == 0);

    const auto counts =
        run(backend, scatter(std::plus{}, min(xs, 1), fill(shape(2), int64_t{0}), 1));
    CHECK(counts == Vector<int64_t>{zeros, size - zeros});
    const auto mirrored = permute(
        std::plus{}, fill(shape(size), uint8_t{1}), [&](Index i) { return size - 1 - i; }, xs);
    check_places(backend, mirrored, size, [&](int64_t i) { return element_at(size - 1 - i) + 1; });
    backend.release_memory();
  });
}

} // namespace
} // namespace weft::test
