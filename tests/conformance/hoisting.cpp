// Work in a scalar function is done once for the indices that it depends on, wherever it stands.
#include "tests/support/callers_memory.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Grid = Acc<Matrix<int64_t>>;

/// A pass over a row for each of its elements would take 10^12 steps.
constexpr int64_t width = 1'000'000;

/// Row i holds i + 1 and 0 in turn.
Grid stripes() {
  return use(run(interpreter(), generate(shape(2, width),
                                         [](Index i, Index j) { return (i + 1) * (1 - j % 2); })));
}

Index row_sum(const Grid& m, const Index& i) { return the(sum(slice(m, i, all))); }

template <class A>
void check_compiled(const Acc<A>& program, const std::type_identity_t<A>& expected,
                    Location where = Location::current()) {
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) check_same(run(backend, program), expected, {}, where);
  });
}

constexpr int64_t half = width / 2;

TEST_CASE("a row's sum is not repeated for each element, in whatever loop it stands") {
  const Grid m = stripes();
  const auto largest = [&](const auto& f) { return maximum(compute(generate(shape(m), f))); };
  const auto counted = [&](Index i, Index j) {
    return iterate(j % 3, [&](const Index& s) { return s + row_sum(m, i); }, m(i, j));
  };
  check_compiled(largest(counted), {2 * half + 1, 4 * half + 2});
  const auto open = [&](Index i, Index j) {
    return while_loop([&](const Index& s) { return s < 3; },
                      [&](const Index& s) { return s + cond(s == 0, row_sum(m, i), 1); }, m(i, j));
  };
  check_compiled(largest(open), {half, 2 * half});
  const auto in_both_arms = [&](Index i, Index j) {
    const auto step = [&](const Index& s) {
      return cond(s > 2, s + the(maximum(slice(m, i, all))), row_sum(m, i));
    };
    return iterate(2, step, m(i, j));
  };
  check_compiled(largest(in_both_arms), {half + 1, 2 * half + 2});
  const auto in_a_tuple = [&](Index i, Index j) {
    const auto step = [&](const auto& s) {
      const auto [a, b, c] = s;
      return cond(a > 0,
                  std::tuple{a + row_sum(m, i), b + row_sum(m, 1 - i), c + row_sum(m * 2, i)}, s);
    };
    const auto [a, b, c] = iterate(2, step, std::tuple{m(i, j), Index(0), Index(0)});
    return a + b + c;
  };
  check_compiled(largest(in_a_tuple), {10 * half + 1, 14 * half + 2});
  const auto again_afterwards = [&](Index i, Index j) {
    const Index total = row_sum(m, i);
    const Index s = iterate(j % 2, [&](const Index& x) { return x + total; }, m(i, j));
    return cond(s > 2, s + total, s);
  };
  check_compiled(largest(again_afterwards), {2 * half, 4 * half});
  // The second count no longer finds its value in the plan.
  for (const int64_t trips : {2, 1}) {
    const auto by_counter = [&](Index i, Index j) {
      return for_loop(
          0, trips, [&](Index k, const Index& s) { return s + row_sum(m, k); }, m(i, j));
    };
    const int64_t total = (2 * trips - 1) * half;
    check_compiled(largest(by_counter), {total + 1, total + 2});
  }
  const auto by_position = [&](Index /*i*/, Index j) {
    return the(
        sum(generate(shape(2), [&](Index k) { return cond(m(k, j) > 1, row_sum(m, k), 0); })));
  };
  check_compiled(largest(by_position), {2 * half, 2 * half});
}

TEST_CASE("nor is it behind a nested array, or in a permute's target") {
  const Grid m = stripes();
  const auto largest = [&](const auto& f) { return maximum(compute(generate(shape(m), f))); };
  check_compiled(largest([&](Index i, Index j) { return (slice(m, i, all) + row_sum(m, i))(j); }),
                 {half + 1, 2 * half + 2});
  const auto at_start = [&](Index i, Index j) {
    return m(i, j) + generate(shape(2), [&](Index k) { return row_sum(m, k) + i; })(0);
  };
  check_compiled(largest(at_start), {half + 1, half + 3});
  const auto batch = reshape(shape(1, 2, width), m);
  const auto shares = [&](Index b, Index i, Index j) {
    return batch(b, i, j) + sum(slice(batch, b, all, all))(i);
  };
  check_compiled(maximum(generate(shape(batch), shares)), {{half + 1, 2 * half + 2}});
  const auto bin = [&](Index i, Index j) { return m(i, j) + row_sum(m, i) / half; };
  check_compiled(permute(std::plus{}, fill(shape(5), 0), bin, fill(shape(m), 1)),
                 {0, half, width, 0, half});
}

TEST_CASE("work under a condition is not repeated at each step of a fold or a loop") {
  const Grid m = stripes();
  const auto ragged = [&](Index i) {
    const auto row = take(width - i, slice(m, i, all));
    return the(sum(map([&](const Index& x) { return cond(x > 1, row_sum(m, i), 0); }, row)));
  };
  check_compiled(generate(shape(2), ragged), {0, 2 * half * half});

  // The two maps could share a kernel.
  const auto over_row = [&](const auto& term) {
    return generate(shape(2), [&](Index i) {
      return for_loop(0, width, [&](Index k, const Index& s) { return s + term(i, k); }, Index(0));
    });
  };
  const auto totals = over_row([&](Index i, Index k) { return m(i, k); });
  const auto scaled = over_row([&](Index i, Index k) { return cond(m(i, k) > 1, totals(i), 0); });
  check_compiled(totals + scaled, {half, 2 * half + 2 * half * half});
}

TEST_CASE("a long loop gets no array over its steps, unless it reads along one as long") {
  constexpr int64_t steps = 2 * width;
  const auto m = use(Matrix<int64_t>({2, 12}, std::vector<int64_t>(24, 1)));
  const auto check_lean = [&](const auto& total_of, int64_t total) {
    on_each_backend([&](const Backend& backend) {
      if (!is_compiled(backend)) return;
      const auto action = [&] {
        check_same(run(backend, generate(shape(2), total_of)), Vector<int64_t>{total, total + 1});
      };
      CHECK(bytes_taken(backend, action) < steps);
    });
  };
  const auto looping = [&](auto term) {
    return [=](Index i) {
      return for_loop(0, steps, [&](Index k, const Index& s) { return s + term(k); }, i);
    };
  };
  const auto first_two = [&](const Index& k) { return cond(k < 2, row_sum(m, k), 0); };
  check_lean(looping([&](const Index& k) { return row_sum(m, k % 2); }), 12 * steps);
  check_lean(looping(first_two), 24);
  const Index side = use(Vector<int64_t>(std::vector<int64_t>(126, 1))).size();
  check_lean(
      [&](Index i) {
        const auto step = [&](Index k, const Index& s) { return s + first_two(k); };
        return for_loop(0, side * side * side, step, i);
      },
      24);
  check_lean(
      [&](Index i) {
        return the(sum(
            generate(shape(steps), [&](Index k) { return first_two(k) + cond(k == 0, i, 0); })));
      },
      24);
}

TEST_CASE("the gradient of a softmax that is spelt element by element is linear") {
  const auto loss = [](const Acc<Matrix<double>>& x) {
    return sum_all(generate(shape(x), [&](Index i, Index j) {
      const auto row = slice(x, i, all);
      const auto top = the(maximum(row));
      return x(i, j) * (x(i, j) - top - log(the(sum(exp(row - top)))));
    }));
  };
  const auto slopes = grad(loss)(cast<double>(stripes() * 0));
  check_compiled(count_if(abs(slopes + std::log(double{width})) < 1e-9), {width, width});
}

TEST_CASE("hoisted work fails, or never ends, only if some step needs it") {
  const auto m = use(Matrix<int64_t>({2, 12}, std::vector<int64_t>(24, 1)));
  const auto until = [&](int64_t trips, const auto& work) {
    return generate(shape(3, 2), [&](Index i, Index j) {
      const auto step = [&](const Index& s) { return s + cond(s == 20 * i, work(i), 1); };
      return iterate(trips, step, j);
    });
  };
  // Row 2 is outside, and its state gets to 40 at the 40th trip.
  const auto total = [&](const Index& i) { return row_sum(m, i); };
  check(until(39, total), {{50, 40}, {50, 51}, {39, 40}});
  check_fails<ShapeError>(until(40, total), {"slice"});
  const auto endless = [](const Index& i) {
    return while_loop([](const Index& x) { return x != 0; }, [](const Index& x) { return x & 2; },
                      i);
  };
  check(until(39, endless), {{0, 40}, {20, 20}, {39, 40}});

  const auto by_counter = [&](int64_t rows, int64_t last) {
    return generate(shape(rows), [&](Index i) {
      const auto step = [&](Index k, const Index& s) { return s + cond(k <= i, row_sum(m, k), 0); };
      return for_loop(0, last, step, Index(0));
    });
  };
  check(by_counter(2, 20), {12, 24});
  check(by_counter(0, 20), {});
  check_fails<ShapeError>(by_counter(3, 20), {"slice"});
}

TEST_CASE("a condition that reads hoisted work never sees a placeholder for it") {
  const auto m = use(Matrix<int64_t>({2, 12}, std::vector<int64_t>(24, 1)));
  const auto v = use(Vector<int64_t>(std::vector<int64_t>(40, 1)));
  const auto element = [&](Index i, Index j) {
    const Index once = row_sum(m, i);
    const Index twice = row_sum(m * 2, i);
    const auto step = [&](const auto& s) {
      const auto [x, y, z] = s;
      const Index both = z + once + twice;
      return cond(x > 0,
                  std::tuple{cond(x > 100, both, x), cond(v(twice - x) > 0, both, y), z + once}, s);
    };
    const auto [x, y, z] = iterate(2, step, std::tuple{j, Index(0), Index(0)});
    return x + y + z;
  };
  check(generate(shape(2, 3), element), {{0, 73, 74}, {0, 73, 74}});
}

} // namespace
} // namespace weft::test
