// Loops in scalar code.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Pair = Exp<std::tuple<int, int>>;

TEST_CASE("iterate applies its step that many times, and never for a count below 1") {
  const auto doubled = [](const Exp<int8_t>& count) {
    return iterate(count, [](const Exp<int>& x) { return 2 * x; }, 3);
  };
  check(map(doubled, Vector<int8_t>{0, 1, 4, -2}), {3, 6, 48, 3});
}

TEST_CASE("for_loop visits its range in order") {
  const auto digits = [](const Exp<int>& first, const Exp<int>& limit) {
    return for_loop(first, limit, [](Index i, Index number) { return 10 * number + i; }, Index(0));
  };
  check(zip_with(digits, Vector<int>{1, 3, 5, -1}, Vector<int>{5, 3, 2, 1}), {1234, 0, 0, -10});
}

TEST_CASE("a counter holds 64 bits") {
  constexpr int64_t top = highest<int64_t>;
  check(for_loop(top - 2, top, [](Index i, Index) { return i; }, Index(0)), top - 1);
}

TEST_CASE("while_loop tests before it steps") {
  check(map(collatz_steps, Vector<int>{1, 2, 6, 27}), {0, 1, 8, 111});
}

TEST_CASE_TEMPLATE("a loop may leave a range at either end", T, int, int64_t) {
  const auto starts = tabulate<T>(64, [](int64_t k) { return static_cast<T>(k - 20); });
  const auto walked = [&](T low, T high, T stride) {
    const auto last = [&](const Exp<T>& start) {
      const auto is_inside = [&](const auto& s) { return low < get<0>(s) && get<0>(s) < high; };
      const auto step = [&](const auto& s) { return std::tuple{get<0>(s) + stride, 100.0}; };
      const auto [position, mark] = while_loop(is_inside, step, std::tuple{start, 0.0});
      return cast<double>(position) + mark;
    };
    return map(last, starts);
  };
  // The bounds are compiled in at first, and are then arguments.
  for (const T more : {0, 1}) {
    const auto all_four = zip(walked(0, 4 + more, -1), walked(-1, 30 + more, -1),
                              walked(0, 17 + more, -3), walked(-9 - more, 9, 1));
    check(all_four, run(interpreter(), all_four));
  }
}

TEST_CASE("each element makes its own number of trips") {
  for (const int64_t size : boundary_sizes(1025))
    check_against_interpreter(map(collatz_steps, iota<int>(shape(size), 1)));
}

TEST_CASE("all the fields of a loop's state change at once") {
  const auto rotate = [](const Exp<std::tuple<int, int, int>>& state) {
    const auto [a, b, c] = state;
    return std::tuple{c, a, b};
  };
  const auto fibonacci = [](const Pair& state) {
    const auto [a, b] = state;
    return std::tuple{b, a + b};
  };
  check(iterate(1, rotate, std::tuple{1, 2, 3}), {3, 1, 2});
  check(iterate(5, fibonacci, std::tuple{0, 1}), {5, 8});
}

TEST_CASE("a loop's state may be a struct, and its step a host value") {
  const auto fall = [](const Exp<Body>& body) {
    return Exp<Body>{body.x + 1, body.y - body.x, body.mass / 2};
  };
  check(iterate(3, fall, Body{0, 10, 8}), {3, 7, 1});
  check(iterate(2, [](const Exp<float>&) { return 4; }, 0.5F), 4);
}

TEST_CASE("an inner loop may use the outer loop's counter") {
  const auto outer = [](const Pair& state) {
    const Exp<int> i = get<0>(state);
    const auto inner = [&](const Pair& inner_state) {
      const auto [j, total] = inner_state;
      return std::tuple{j + 1, total + i * j + 1};
    };
    return std::tuple{i + 1, get<1>(iterate(3, inner, std::tuple{0, get<1>(state)}))};
  };
  check(get<1>(iterate(4, outer, std::tuple{0, 0})), 30);
}

TEST_CASE("an inner loop's bounds may depend on the outer counter") {
  const auto triples_below = [](Index n) {
    const auto add = [](Index j, Index total) { return total + j; };
    return for_loop(
        0, n, [&](Index i, Index total) { return for_loop(0, i, add, total); }, Index());
  };
  check(generate(shape(7), triples_below), {0, 0, 0, 1, 4, 10, 20});
}

TEST_CASE("a loop reads arrays: a matrix product") {
  const auto a = use(Matrix<int>{{1, 2, 3}, {4, 5, 6}});
  const auto b = use(Matrix<int>{{1, 0}, {2, 1}, {0, 3}});
  const auto entry = [&](Index i, Index j) {
    const auto add = [&](Index k, const Exp<int>& total) { return total + a(i, k) * b(k, j); };
    return for_loop(0, a.extent(1), add, 0);
  };
  check(generate(shape(a.extent(0), b.extent(1)), entry), {{5, 11}, {14, 23}});
}

TEST_CASE("a float loop gives the same bits everywhere: escape times") {
  const auto escape_time = [](Index row, Index column) {
    using Orbit = Exp<std::tuple<float, float, int>>;
    const Exp<float> real = cast<float>(column) / 16 - 2;
    const Exp<float> imaginary = cast<float>(row) / 12 - 1;
    const auto goes_on = [](const Orbit& orbit) {
      const auto [x, y, time] = orbit;
      return time < 50 && x * x + y * y <= 4;
    };
    const auto step = [&](const Orbit& orbit) {
      const auto [x, y, time] = orbit;
      return std::tuple{x * x - y * y + real, 2 * x * y + imaginary, time + 1};
    };
    return while_loop(goes_on, step, std::tuple{0.0F, 0.0F, 0});
  };
  check_against_interpreter(generate(shape(23, 43), escape_time));
}

TEST_CASE("a loop may give an extent") { check(iota(shape(collatz_steps(8))), {0, 1, 2}); }

} // namespace
} // namespace weft::test
