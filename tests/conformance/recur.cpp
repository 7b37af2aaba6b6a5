// Recurrences, and folds and scans whose functions are not associative.
#include <sstream>

#include <numeric>

#include "tests/support/test.hpp"

namespace weft::test {
namespace {

constexpr auto add_and_scale = [](auto s, auto x) { return std::tuple{s + x, s * x}; };
constexpr auto horner = [](auto s, auto x) { return 3 * s + x; };

template <class A>
bool runs_in_order(const Backend& backend, const Acc<A>& program) {
  std::ostringstream text;
  text << explain(backend, program);
  return text.str().find("pass associative(f)") != std::string::npos;
}

template <class A>
void check_order(const Acc<A>& program, bool is_in_order, Location where = Location::current()) {
  on_each_backend(
      [&](const Backend& backend) {
        if (is_compiled(backend)) CHECK(runs_in_order(backend, program) == is_in_order);
      },
      where);
}

TEST_CASE("recur gives the last states, and what each step emits") {
  const auto v = use(Vector<int>{3, 1, 4, 2});
  const auto [last, ys] = recur(add_and_scale, 0, v);
  check(last, 10);
  check(ys, {0, 3, 16, 16});
  check(std::get<1>(recur_back(add_and_scale, 0, v)), {21, 6, 8, 0});
  const auto m = use(Matrix<int>{{3, 1, 4}, {1, 5, 9}});
  check(std::get<1>(recur(add_and_scale, Vector<int>{1, 2}, m)), {{3, 4, 20}, {2, 15, 72}});
  check(std::get<0>(recur<0>(add_and_scale, 1, m)), {5, 7, 14});
  check(std::get<0>(recur(add_and_scale, 7, Matrix<int>({2, 0}, {}))), {7, 7});
  check_fails<ShapeError>(std::get<1>(recur(add_and_scale, Vector<int>{1, 2, 3}, m)),
                          {"recur", "(3)", "(2)"});
  check_fails<ArithmeticError>(
      std::get<1>(recur([](auto s, auto x) { return std::tuple{s - x, 1 / s}; }, 4, v)));
}

TEST_CASE("the state of recur and what it emits may be tuples of other types") {
  const auto step = [](auto state, Exp<int> x) {
    const auto [count, total] = state;
    return std::tuple{std::tuple{count + 1, total + x},
                      std::tuple{x > 2, (total + x) / (count + 1)}};
  };
  const auto [last, ys] = recur(step, std::tuple{0, 0.0}, Vector<int>{3, 1});
  check(last, std::tuple{2, 4.0});
  check(ys, {{true, 3.0}, {false, 2.0}});
}

template <int Axis>
void check_recurrences(const std::array<int64_t, 2>& extents) {
  const auto xs = tabulate<uint32_t>(extents, noise);
  const int64_t length = extents[Axis];
  const int64_t stride = Axis == 0 ? extents[1] : 1;
  for (const bool is_backward : {false, true}) {
    std::vector<uint32_t> expected = xs.to_vector();
    for (int64_t done = 0; done != xs.size(); ++done) {
      const int64_t k = is_backward ? xs.size() - 1 - done : done;
      if (k / stride % length != (is_backward ? length - 1 : 0))
        expected[k] += 3 * expected[is_backward ? k + stride : k - stride];
    }
    const auto step = [](auto s, auto x) { return std::tuple{horner(s, x), horner(s, x)}; };
    check(std::get<1>(is_backward ? recur_back<Axis>(step, 0U, xs) : recur<Axis>(step, 0U, xs)),
          {extents, expected});
  }
}

TEST_CASE("recurrences are right along either axis, at every shape") {
  for (const auto& extents : matrix_shapes()) {
    check_recurrences<0>(extents);
    check_recurrences<1>(extents);
  }
}

TEST_CASE("a loop that depends on no step is run before the recurrence") {
  const auto start = use(Scalar<int>(27));
  const auto step = [&](auto s, auto x) {
    return std::tuple{s + x + collatz_steps(the(start)), s};
  };
  const auto ys = std::get<1>(recur(step, 0, Vector<int>{1, 2, 3}));
  check(ys, {0, 112, 225});
  on_each_backend([&](const Backend& backend) {
    if (is_compiled(backend)) CHECK(explain(backend, ys).kernel_count() == 2);
  });
}

TEST_CASE("a float scan along an outer axis is accurate") {
  const int64_t length = capped(1 << 20);
  const auto last = slice(scanl1<0>(std::plus{}, fill(shape(length, 2), 0.1F)), length - 1, all);
  const auto exact = static_cast<float>(0.1 * static_cast<double>(length));
  check(last, {exact, exact}, {100});
}

TEST_CASE("arecur stacks what each step over arrays emits") {
  using Row = Acc<Vector<int>>;
  const auto m = use(Matrix<int>{{3, 1}, {4, 1}, {5, 9}});
  const auto zero = fill(shape(2), 0);
  const auto [last, history] = arecur([](Row s, Row x) { return std::tuple{s + x, s}; }, zero, m);
  check(last, {12, 11});
  check(history, {{0, 0}, {3, 1}, {7, 2}});
  const auto count = [](auto state, Index k) {
    const auto [row, total] = state;
    return std::tuple{std::tuple{row + 1, total + k}, the(sum(row))};
  };
  const auto [state, sums] = arecur(count, std::tuple{zero, Index(0)}, iota(shape(3)));
  check(std::get<1>(state), 3);
  check(sums, {0, 2, 4});
  const auto grow = [](Row s, Row x) { return std::tuple{concat(s, x), s}; };
  check_fails<ShapeError>(std::get<1>(arecur(grow, zero, m)),
                          {"arecur", "emits shape (4)", "first emitted (2)"});
  const auto idle =
      arecur([](Row s, Row x) { return std::tuple{s / 0, s + x}; }, zero, take<0>(0, m));
  check(std::get<0>(idle), {0, 0});
  check(std::get<1>(idle), Matrix<int>({0, 2}, {}));
}

TEST_CASE_TEMPLATE("a recurrence over what another emits joins its kernel", Axis,
                   std::integral_constant<int, 0>, std::integral_constant<int, 1>) {
  const auto forth = [](auto s, auto x) { return std::tuple{3 * s + x, std::tuple{s > x, s ^ x}}; };
  const auto back = [](auto s, auto x) {
    const auto [emitted, own] = x;
    return std::tuple{cond(get<0>(emitted), s, own) + get<1>(emitted), s};
  };
  for (const auto& extents :
       std::vector<std::array<int64_t, 2>>{{1, 70}, {5, 9}, {67, 45}, {300, 600}, {0, 3}}) {
    const auto x = use(tabulate<uint32_t>(extents, [](int64_t k) { return noise(k); }));
    const auto emitted = std::get<1>(recur<Axis::value>(forth, 0U, x));
    const auto both = std::get<1>(recur_back<Axis::value>(back, 1U, zip(emitted, x)));
    check_against_interpreter(both);
    check_against_interpreter(zip(both, emitted));
    on_each_backend([&](const Backend& backend) {
      if (is_compiled(backend)) CHECK(explain(backend, both).kernel_count() == 1);
    });
  }
}

TEST_CASE("folds and scans give the plain loop's result for any function") {
  const auto v = use(Vector<int>{1, 2, 3});
  check(fold(horner, 1, v), 45);
  check(fold1(std::minus{}, v), -4);
  check(fold<0>(horner, 0, Matrix<int>{{1, 2}, {3, 4}}), {6, 10});
  check(fold1([](auto s, auto x) { return s + x * x; }, v + 1), 27);
  check(scanl(horner, 1, v), {1, 4, 14, 45});
  check(scanl1(horner, v), {1, 5, 18});
  check(postscanl(horner, 1, v), {4, 14, 45});
  check(scanr(horner, 1, v), {19, 16, 10, 1});
  check(scanr1(std::minus{}, v), {2, -1, 3});
  check(std::get<1>(scanl_split(horner, 1, v)), 45);
  const Vector<int> lengths{2, 0, 1};
  check(fold_seg(horner, 1, v, lengths), {14, 1, 6});
  check(scanl1_seg(horner, v, lengths), {1, 5, 3});
  check(scanl_seg(horner, 1, v, lengths), {1, 4, 14, 1, 1, 6});
  check(std::get<1>(scanr_split_seg(std::minus{}, 1, v, lengths)), {0, 1, 2});
  check_fails<ShapeError>(fold1(horner, Vector<int>{}), {"fold1", "empty"});
  check(generate(shape(2), [&](Index i) { return the(fold(horner, Index(0), v + i)); }), {18, 31});
}

TEST_CASE("a permute whose function is not associative applies it to the result itself") {
  const int64_t size = capped(100'000);
  const auto bins = iota(shape(size)) % 2;
  const auto count_on = [](auto x, auto old) { return cond(old < 0, old, old + 2) + 0 * x; };
  const auto counts = scatter(count_on, bins, fill(shape(2), int64_t{0}), bins);
  check(counts, {size + size % 2, size - size % 2});
  check_order(counts, true);
  const auto squares =
      scatter([](auto x, auto old) { return old + x * x; }, bins, fill(shape(2), 1), 2);
  check(sum(squares), static_cast<int>(2 + 4 * size));
  check_order(squares, false);
}

TEST_CASE("a function is bracketed freely only if nothing shows that it is not associative") {
  const auto ints = use(Vector<int>{1, 2, 3});
  const auto reals = cast<float>(ints);
  check_order(fold(horner, 0, ints), true);
  check_order(fold(associative(horner), 0, ints), false);
  check_order(fold([](auto s, auto x) { return s + x * x; }, 0, ints), false);
  check_order(fold([](auto s, auto x) { return min(s + x, 1'000'000); }, 0, ints), true);
  check_order(fold1([](auto s, auto x) { return cond(x * x == 1234 * 1234, s - x, s + x); }, ints),
              true);
  check_order(fold1([](auto s, auto x) { return cond(isnan(x), s, s + x); }, reals), true);
  check_order(fold1([](auto s, auto x) { return cond(isfinite(x), s + x, s); }, reals), true);
  check_order(scanl1([](auto s, auto x) { return cond(isnan(x), s, x); }, reals), false);
  check_order(fold1([](auto s, auto x) { return s - (s >> 12) + x; }, cast<uint32_t>(ints)), true);
  check_order(fold1(std::multiplies{}, cast<std::complex<float>>(reals)), false);
  check_order(scanl1([](auto s, auto x) { return 0.99999F * s + x; }, reals), true);
  check_order(fold1([](auto a, auto b) { return log(exp(a) + exp(b)); }, reals), false);
  const auto affine = [](auto p, auto q) {
    return std::tuple{get<0>(p) * get<0>(q), get<0>(q) * get<1>(p) + get<1>(q)};
  };
  check_order(scanl1(affine, zip(reals, reals)), false);
  const auto flagged = [](auto p, auto q) {
    return std::tuple{get<0>(p) || get<0>(q), cond(get<0>(q), get<1>(q), get<1>(p) + get<1>(q))};
  };
  check_order(scanl1(flagged, zip(ints > 1, reals)), false);
  const auto moments = [](auto p, auto q) {
    const auto [n, centre, squares] = p;
    const auto [m, other, more] = q;
    const auto share = cond(n + m == 0, 0.0F, m / (n + m));
    const auto gap = other - centre;
    return std::tuple{n + m, centre + gap * share, squares + more + gap * gap * n * share};
  };
  check_order(fold1(moments, zip(reals, reals, reals)), false);
}

TEST_CASE("a maximum that is written with a comparison treats NaN as the plain loop does") {
  const auto skips_nan = [](auto s, auto x) { return cond(x > s, x, s); };
  const auto forgets_at_nan = [](auto s, auto x) { return cond(s > x, s, x); };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  for (const int64_t period : {2, 7, 1000}) {
    for (const int64_t first_nan : {0, 1}) {
      std::vector<float> values(capped(5000));
      for (int64_t k = 0; k != std::ssize(values); ++k)
        values[k] = k % period == first_nan ? nan : static_cast<float>(noise(k) % (k + 1));
      const auto loop = [&](const auto& step) {
        std::vector<float> states(values.size());
        std::partial_sum(values.begin(), values.end(), states.begin(), step);
        return Vector<float>(states);
      };
      const Vector<float> v(values);
      const Vector<float> skipped = loop([](float s, float x) { return x > s ? x : s; });
      const Vector<float> forgotten = loop([](float s, float x) { return s > x ? s : x; });
      check(scanl1(skips_nan, v), skipped);
      check(scanl1(forgets_at_nan, v), forgotten);
      check(fold1(skips_nan, v), skipped.span().back());
      check(fold1(forgets_at_nan, v), forgotten.span().back());
      check(reverse(scanr1([&](auto x, auto s) { return skips_nan(s, x); }, reverse(v))), skipped);
    }
  }
  const Vector<float> gappy{nan, 9, 1, 1};
  check(fold(skips_nan, 0, gappy), 9);
  check(fold_seg(skips_nan, 0, gappy, Vector<int>{3, 1}), {9, 1});
  check(fold1_seg(skips_nan, gappy, Vector<int>{3, 1}), {nan, 1});
  check_order(fold(skips_nan, 0, gappy), false);
  check_order(scanl1(forgets_at_nan, gappy), false);
  const auto better = [](auto p, auto q) { return cond(get<0>(q) > get<0>(p), q, p); };
  const auto best = fold(better, std::tuple{0.0F, -1}, zip(gappy, iota<int>(shape(4))));
  check(best, std::tuple{9.0F, 1});
  check_order(best, false);
}

TEST_CASE("a scalar that makes a function associative for one call does not for the next") {
  on_each_backend([](const Backend& backend) {
    const auto decay = [](auto v, auto rate) {
      return fold1([&](auto s, auto x) { return rate * s + x; }, v);
    };
    const auto compiled =
        compile(backend, [&](Acc<Vector<int>> v, Exp<int> rate) { return decay(v, rate); });
    const Vector<int> v{1, 1, 1, 1};
    for (const int rate : {1, 2, 1, 3}) {
      const int expected = ((rate + 1) * rate + 1) * rate + 1;
      CHECK(compiled(v, rate)() == expected);
      CHECK(run(backend, decay(v, rate))() == expected);
    }
  });
}

} // namespace
} // namespace weft::test
