// Only the scalar work that a result needs can fail or loop for ever.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

/// Longer than any vector, with `a` and `b` in turn, so that neighbouring lanes part ways.
Vector<int> alternating(int a, int b) {
  return tabulate<int>(67, [&](int64_t k) { return k % 2 == 0 ? a : b; });
}

TEST_CASE("only the chosen arm of cond reads") {
  const auto a = use(Vector<int>{2, 3});
  check(generate(shape(5), [&](Index i) { return cond(i < 2, a(i) * a(i), 0); }), {4, 9, 0, 0, 0});
  check(generate(shape(4), [&](Index i) { return cond(i < 2, -1, a(i - 2)); }), {-1, -1, 2, 3});
  check(cond(a.size() > 2, a(2), 7), 7);
}

TEST_CASE("the right side of && and || reads only when it is needed") {
  const auto a = use(Vector<int>{2, 3});
  check(generate(shape(3), [&](Index i) { return i < 2 && a(i) > 2; }), {false, true, false});
  check(generate(shape(3), [&](Index i) { return i >= 2 || a(i) > 2; }), {false, true, true});
  check_fails<IndexError>(generate(shape(3), [&](Index i) { return i >= 2 && a(i) > 2; }));
  check_fails<IndexError>(generate(shape(3), [&](Index i) { return i < 2 || a(i) > 2; }));
}

TEST_CASE("a guarded read touches no memory, however far outside it points") {
  const auto a = use(Vector<int>{2, 3});
  const auto empty = use(Vector<int>{});
  const auto far = [&](Index i) { return cond(i == 0, a(i * (int64_t{1} << 40)), 0); };
  check(generate(shape(3), far), {2, 0, 0});
  check(generate(shape(2), [&](Index i) { return cond(i < empty.size(), empty(i), 5); }), {5, 5});
}

TEST_CASE("a guarded read is right at every size") {
  for (const int64_t size : boundary_sizes(5000)) {
    const auto a = use(tabulate<int>(size, noise));
    const auto padded = [&](Index i) { return cond(i >= 1 && i <= a.size(), a(i - 1), 0); };
    check(generate(shape(size + 2), padded), tabulate<int>(size + 2, [&](int64_t k) {
            return k >= 1 && k <= size ? noise(k - 1) : 0;
          }));
  }
}

TEST_CASE("a guarded division does not fail") {
  check(map([](const Exp<int>& d) { return cond(d != 0, 12 / d, -1); }, alternating(0, 4)),
        alternating(-1, 3));
  const Exp<int> zero = 0;
  check(map([&](const Exp<int>& x) { return cond(x > 9, 1 / zero, x); }, alternating(1, 2)),
        alternating(1, 2));
}

TEST_CASE("a read shared by two guards stays under them") {
  const auto a = use(Vector<int>{2, 3});
  const auto twice_guarded = [&](int64_t second_limit) {
    return generate(shape(3), [&](Index i) {
      const Exp<int> shared = a(i);
      return std::tuple{cond(i < 2, shared, 0), cond(i < second_limit, shared + 1, 1)};
    });
  };
  check(twice_guarded(2), {{2, 3}, {3, 4}, {0, 1}});
  check(twice_guarded(1), {{2, 3}, {3, 1}, {0, 1}});
  check_fails<IndexError>(twice_guarded(3));
}

TEST_CASE("a guarded read that is also needed outside its guard fails") {
  const auto a = use(Vector<int>{2, 3});
  check_fails<IndexError>(generate(shape(3), [&](Index i) {
    const Exp<int> shared = a(i);
    return cond(i < 2, shared, 0) + shared;
  }));
}

TEST_CASE("a failure in a condition is reported, whichever arm it would choose") {
  const auto a = use(Vector<int>{2, 3});
  check_fails<IndexError>(generate(shape(3), [&](Index i) { return cond(a(i) > 0, 1, 2); }));
}

TEST_CASE("a never-ending loop under a false guard does not run") {
  const auto guarded = [](const Exp<int>& x) { return cond(x > 0, collatz_steps(x), -1); };
  check(map(guarded, alternating(0, 6)), alternating(-1, 8));
  check(map([](const Exp<int>& x) { return x == 0 || collatz_steps(x) > 9; }, Vector<int>{0, 6}),
        {true, false});
}

TEST_CASE("a loop that is the same for every element stays under its guard") {
  const Exp<int> never = collatz_steps(0);
  check(map([&](const Exp<int>& x) { return cond(x > 9, never, x); }, alternating(1, 2)),
        alternating(1, 2));
  check(generate(shape(0), [&](Index i) { return never + i; }), {});
  check(iterate(0, [&](const Exp<int>& x) { return x + never; }, 5), 5);
}

TEST_CASE("a loop shared by two guards runs where either holds") {
  const auto twice_guarded = [](const Exp<int>& x) {
    const Exp<int> steps = collatz_steps(x);
    return std::tuple{cond(x == 6, steps, -1), cond(x > 6, steps + 1000, -1)};
  };
  check(map(twice_guarded, Vector<int>{0, 6, 27, 0}), {{-1, -1}, {8, -1}, {-1, 1111}, {-1, -1}});
}

TEST_CASE("a loop's second guard may depend on the loop itself") {
  const auto guarded = [](const Exp<int>& x) {
    const Exp<int> steps = collatz_steps(x);
    const Exp<bool> is_long = cond(x > 10, steps, 0) > 50;
    return cond(is_long || x == 6, steps, -1);
  };
  check(map(guarded, Vector<int>{0, 6, 16, 27, 7}), {-1, 8, -1, 111, -1});
}

TEST_CASE("a guard inside a loop holds on every trip") {
  const auto a = use(Vector<int>{6, 0, 27});
  const auto step = [&](Index i, const Exp<int>& total) {
    return total + cond(i < a.size() && a(i) > 0, collatz_steps(a(i)), 0);
  };
  check(generate(shape(5), [&](Index n) { return for_loop(0, n, step, 0); }), {0, 8, 8, 119, 119});
}

TEST_CASE("a loop that a failed read feeds ends") {
  const auto a = use(Vector<int>{6, 27});
  check_fails<IndexError>(generate(shape(3), [&](Index i) { return collatz_steps(a(i)); }));

  // These would go on for ever with any value in place of the failed one.
  const auto always = [](const Exp<int>& x) { return x % 2 == 0; };
  const auto same = [](const Exp<int>& x) { return x; };
  check_fails<IndexError>(unit(while_loop(always, same, 2 * a(2))));
  check_fails<IndexError>(unit(while_loop(always, [&](auto x) { return 2 * a(x + 2); }, 0)));
  const auto is_missing = [&](Index i) { return a(i) != 5; };
  check_fails<IndexError>(unit(while_loop(is_missing, [](Index i) { return i + 1; }, Index(0))));
}

TEST_CASE("a loop that a failed element of another array feeds ends") {
  const auto starts = gather(Vector<int>{0, 5}, Vector<int>{6, 27});
  check_fails<IndexError>(map(collatz_steps, starts));
  check_fails<IndexError>(map(collatz_steps, compute(starts)));
}

TEST_CASE("functions never see padding") {
  for (const int64_t size : boundary_sizes(1025)) {
    const auto sixes = use(tabulate<int>(size, [](int64_t) { return 6; }));
    check(map([](const Exp<int>& x) { return collatz_steps(x) + 12 / x; }, sixes),
          tabulate<int>(size, [](int64_t) { return 10; }));
  }
}

TEST_CASE("only_if guards its target") {
  const auto places = use(Vector<int>{2, 0});
  const auto target = [&](Index i) { return only_if(i < places.size(), places(i)); };
  check(permute(std::plus{}, fill(shape(3), 0), target, Vector<int>{1, 2, 3, 4}), {2, 0, 1});
}

TEST_CASE("two selects may test a condition that comes after a loop which they guard") {
  const auto f = [](const Exp<int>& x) {
    const Exp<int> twice = iterate(x, [](auto n) { return n + 2; }, 0);
    const Exp<bool> is_large = cond(x > 1, twice, 0) > 4;
    return cond(is_large, twice, -1) + cond(is_large, twice * 10, 0);
  };
  check(map(f, Vector<int>{0, 2, 3}), {-1, -1, 66});
}

TEST_CASE("a loop's result may be divided twice by a value that a later loop gives") {
  const auto f = [](const Exp<int>& x) {
    const Exp<int> hundreds = iterate(x, [](auto n) { return n + 100; }, 0);
    const Exp<int> guarded = cond(x > 1, hundreds, 0);
    const Exp<int> divisor = iterate(2, [](auto n) { return n + 1; }, guarded / 100);
    const Exp<bool> is_large = divisor > 3;
    return guarded + (cond(is_large, hundreds, 8) / divisor) / divisor;
  };
  check(map(f, Vector<int>{1, 2}), {2, 212});
}

TEST_CASE("two loops may each decide whether the other runs") {
  const auto f = [](const Exp<int>& x, const Exp<int>& y) {
    const Exp<int> a = collatz_steps(x);
    const Exp<int> b = collatz_steps(y);
    return cond(x > y, cond(a > 50, b, -1), cond(b > 50, a, -2));
  };
  check(zip_with(f, Vector<int>{27, 6, 6, 0}, Vector<int>{6, 0, 27, 6}), {8, -1, 8, -2});
}

TEST_CASE("a long chain of loops that guard one another compiles") {
  const auto f = [](const Exp<int>& x) {
    Exp<int> n = x;
    for (int link = 0; link != 20; ++link) {
      const Exp<int> next = iterate(n % 2 + 1, [](auto m) { return m + 1; }, n);
      n = cond(cond(n > 9, next, 0) % 4 < 3, next, n + 5);
    }
    return n;
  };
  const auto on_host = [](int n) {
    for (int link = 0; link != 20; ++link) {
      const int next = n + n % 2 + 1;
      n = (n > 9 ? next : 0) % 4 < 3 ? next : n + 5;
    }
    return n;
  };
  check(map(f, Vector<int>{0, 7, 12, 101}), {on_host(0), on_host(7), on_host(12), on_host(101)});
}

TEST_CASE("a failure in a late guard, or in a loop under one, is reported only if it is needed") {
  const auto a = use(Vector<int>{6, 27});
  const auto f = [&](Index i) {
    const Exp<int> total = for_loop(0, i, [&](Index k, auto sum) { return sum + a(k); }, 0);
    return cond(cond(i == 1, total, 0) > 5 || i == 2 || i == 5, total, -1);
  };
  check(generate(shape(5), f), {-1, 6, 33, -1, -1});
  check_fails<IndexError>(generate(shape(6), f));
}

} // namespace
} // namespace weft::test
