// What is compiled, copied and kept, as `stats` shows it.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

TEST_CASE("building and running a program again compiles nothing") {
  on_each_backend([](const Backend& backend) {
    const auto run_on = [&](int first) {
      CHECK(run(backend, sum(use(Vector<int>{first, 2}) * 3))() == 3 * first + 6);
    };
    run_on(1);
    const Stats second = cost_of(backend, [&] { run_on(5); });
    const Stats totals = backend.stats();
    CHECK((totals.kernels_compiled + totals.kernels_loaded > 0) == is_compiled(backend));
    CHECK(second.kernels_compiled == 0);
    CHECK(second.kernels_launched > 0);
  });
}

TEST_CASE("a changing host scalar compiles at most twice") {
  on_each_backend([](const Backend& backend) {
    const Stats cost = cost_of(backend, [&] {
      for (int c = 1; c <= 1000; ++c) {
        const auto scaled = map([&](const Exp<int>& x) { return x * c; }, Vector<int>{1, 2});
        CHECK(run(backend, scaled) == Vector<int>{c, 2 * c});
      }
    });
    CHECK(cost.kernels_compiled <= 2);
  });
}

TEST_CASE("scalars that were equal once may differ later") {
  const auto xs = use(Vector<int>{1, 2});
  for (const auto& [a, b] : {std::pair{3, 3}, {3, 4}, {0, 4}, {1, 1}, {3, 3}})
    check(xs * a - xs * b, {a - b, 2 * (a - b)});
  for (const float zero : {0.0F, -0.0F}) check(fill(shape(1), zero), {zero});
}

TEST_CASE("arrays that were the same once may differ later") {
  const Vector<int> first{1, 2};
  const Vector<int> second{10, 20, 30};
  const auto difference = [](const auto& a, const auto& b) { return zip_with(std::minus{}, a, b); };
  check(difference(first, first), {0, 0});
  check(difference(second, first), {9, 18});
}

TEST_CASE("a scalar that stops being a literal keeps its checks") {
  const auto xs = use(Vector<int>{6, 12});
  const auto divided = [&](int divisor) { return xs / divisor; };
  check(divided(3), {2, 4});
  check_fails<ArithmeticError>(divided(0));
  check(divided(-2), {-3, -6});

  const auto shifted = [&](int by) { return gather(iota(shape(1), by), xs); };
  check(shifted(0), {6});
  check_fails<IndexError>(shifted(2));
  check(shifted(1), {12});
}

TEST_CASE("changing sizes compile a few variants at most") {
  on_each_backend([](const Backend& backend) {
    const Stats cost = cost_of(backend, [&] {
      for (int64_t size = 1; size <= capped(20'000); size += 1 + size / 20)
        CHECK(run(backend, sum(iota(shape(size)) * 2 + 1))() == size * size);
    });
    CHECK(cost.kernels_compiled <= 6);
  });
}

TEST_CASE("a compiled function is traced once, and new values compile nothing") {
  on_each_backend([](const Backend& backend) {
    int traces = 0;
    const auto scale = compile(backend, [&](const Exp<int>& factor, const Acc<Vector<int>>& xs) {
      ++traces;
      return factor * xs;
    });
    CHECK(scale(2, {1, 2}) == Vector<int>{2, 4});
    const Stats cost = cost_of(backend, [&] {
      for (int c = 0; c != 20; ++c) CHECK(scale(c, {c, 1}) == Vector<int>{c * c, c});
    });
    CHECK(cost.kernels_compiled == 0);
    CHECK(traces == 1);
  });
}

TEST_CASE("memory stays flat over many calls of a compiled function") {
  on_each_backend([](const Backend& backend) {
    constexpr int64_t size = 1000;
    const auto ones = use(tabulate<int64_t>(size, [](int64_t) { return 1; }));
    const auto step = compile(backend, [&](const Acc<Vector<int64_t>>& a) { return a + ones; });
    const int64_t calls =
        is_compiled(backend) ? std::min<int64_t>(50'000, largest_size() / 10) : 500;
    auto state = step(run(backend, fill(shape(size), int64_t{0})));
    const Stats cost = cost_of(backend, [&] {
      for (int64_t call = 1; call != calls; ++call) state = step(state);
    });
    CHECK(cost.bytes_in_use == 0);
    check_same(state, tabulate<int64_t>(size, [&](int64_t) { return calls; }));
  });
}

TEST_CASE("a result's memory is in use for as long as the result lives") {
  const auto program = compute(iota(shape(1000))) + 1;
  on_each_backend([&](const Backend& backend) {
    run(backend, program); // The first run may set up what a back end keeps.
    Vector<int64_t> result;
    const int64_t held = cost_of(backend, [&] { result = run(backend, program); }).bytes_in_use;
    CHECK(held >= 8000);
    CHECK(held < 16'000);
    CHECK(cost_of(backend, [&] { result = {}; }).bytes_in_use == -held);
  });
}

/// The most memory that running `program` takes beyond its inputs, in arrays of `bytes`.
template <class A>
int64_t arrays_at_peak(const Backend& backend, const Acc<A>& program, int64_t bytes) {
  run(backend, program); // Brings the inputs to the device.
  backend.release_memory();
  const int64_t peak = cost_of(backend, [&] { run(backend, program); }).peak_bytes_in_use;
  return (peak + bytes / 2) / bytes;
}

TEST_CASE("a chain of element-wise operations holds only its inputs and its output") {
  const auto xs = use(tabulate<int64_t>(1000, std::identity{}));
  auto chain = xs;
  for (int link = 0; link != 10; ++link) chain = chain * chain + xs;
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(arrays_at_peak(backend, chain, 8000) == 1);
  });
}

TEST_CASE("a loop of 1000 trips holds two copies of its state") {
  const auto step = [](const auto& state) {
    const auto& [xs, trips] = state;
    return std::tuple{reverse(xs) + 1, trips + 1};
  };
  const auto last =
      std::get<0>(awhile([](const auto& state) { return std::get<1>(state) < 1000; }, step,
                         std::tuple{tabulate<int64_t>(100, std::identity{}), 0}));
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(arrays_at_peak(backend, last, 800) == 2);
  });
}

TEST_CASE("releasing memory leaves arrays as they are, and starts the peak afresh") {
  on_each_backend([](const Backend& backend) {
    const auto kept = run(backend, iota(shape(3)));
    run(backend, iota(shape(1000)));
    CHECK(backend.stats().peak_bytes_in_use >= backend.stats().bytes_in_use + 8000);
    backend.release_memory();
    CHECK(backend.stats().peak_bytes_in_use == backend.stats().bytes_in_use);
    CHECK(run(backend, sum(kept))() == 3);
  });
}

TEST_CASE("a result stays on its device until the host reads it") {
  const int64_t rows = capped(1'000'000) / 1000;
  const int64_t bytes = rows * 1000 * int64_t{sizeof(int)};
  on_each_backend([&](const Backend& backend) {
    const auto identity =
        compile(backend, [](const Acc<Scalar<int>>& s, const Acc<Matrix<int>>& m) {
          return std::tuple{s, m};
        });
    Matrix<int> kept;
    const Stats passing = cost_of(backend, [&] {
      const auto [scalar, matrix] =
          std::apply(identity, run(backend, unit(3), fill(shape(rows, 1000), 1)));
      CHECK(scalar() == 3);
      CHECK(matrix.extent(1) == 1000);
      CHECK(run(backend, sum_all(matrix))() == rows * 1000);
      kept = matrix;
    });
    CHECK(passing.bytes_to_host < bytes / 4);
    CHECK(passing.bytes_to_device < bytes / 4);

    const auto read = [&] { CHECK(kept(0, 0) == 1); };
    CHECK(cost_of(backend, read).bytes_to_host == (has_own_memory(backend) ? bytes : 0));
    CHECK(cost_of(backend, read).bytes_to_host == 0);
  });
}

TEST_CASE("a host array is copied to a device once") {
  constexpr int64_t bytes = 8000;
  on_each_backend([&](const Backend& backend) {
    const auto xs = tabulate<int64_t>(1000, std::identity{});
    const auto add_up = [&] { CHECK(run(backend, sum(xs))() == 499'500); };
    CHECK((cost_of(backend, add_up).bytes_to_device >= bytes) == has_own_memory(backend));
    CHECK(cost_of(backend, add_up).bytes_to_device < bytes / 4);
  });
}

} // namespace
} // namespace weft::test
