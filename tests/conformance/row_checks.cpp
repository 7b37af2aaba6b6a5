// Checks inside `vmap` are made for just the rows that a host loop would make them for.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Row = Acc<Vector<int>>;
using Total = Acc<Scalar<int>>;

/// A number that the host does not know.
Index given(int64_t value) { return the(use(Scalar<int64_t>(value))); }

Row ones(const Index& n) { return compute(fill(shape(n), 1)); }

Total area(const Index& rows, const Index& columns) {
  return sum_all(compute(fill(shape(rows, columns), 1)));
}

Total looked_up(const Index& position) {
  return sum(gather(compute(fill(shape(1), position)), use(Vector<int>{1})));
}

Row for_2_and_3(const std::function<Total(const Index&)>& f) {
  return vmap([&](const Index& n) { return f(n); }, Vector<int64_t>{2, 3});
}

/// Either may be lifted first.
void check_sum(const std::function<std::pair<Total, Total>(const Index&)>& f,
               const Vector<int>& expected, Location where = Location::current()) {
  for (const bool is_swapped : {false, true}) {
    const auto added = [&](const Index& n) -> Total {
      const auto [a, b] = f(n);
      return is_swapped ? b + a : a + b;
    };
    check(for_2_and_3(added), expected, {}, where);
  }
}

TEST_CASE("a check on a row's extent stays in its arm or its loop") {
  check_sum(
      [](const Index& n) {
        return std::pair{acond(given(0) > 0, area(n, given(-1)), unit(0)), sum(ones(n))};
      },
      {2, 3});
  check_sum(
      [](const Index& n) {
        const Exp<bool> is_long = n > 9;
        return std::pair{acond(is_long, area(n, cast<int64_t>(the(looked_up(7)))), unit(0)),
                         acond(is_long, sum(ones(n)), unit(1))};
      },
      {1, 1});
  const auto looped = [](const Index& n) {
    return sum(
        afor(0, 2, [&](const Index& k, const Row& x) { return x + area(n, 2 - k); }, ones(n)));
  };
  check(for_2_and_3(looped), {14, 30});
}

TEST_CASE("shared work does not take a condition out of the arm that it stands in") {
  for (const bool rows_agree : {false, true}) {
    for (const bool is_invariant : {false, true}) {
      const auto arms = [&](const Index& n) {
        const Total shared = sum(ones(n));
        const Total inner = acond(the(looked_up(is_invariant ? Index(7) : n)) > 0, shared, unit(0));
        return std::pair{acond((rows_agree ? given(0) : n) > 9, inner, unit(0)),
                         acond(n > 2, shared, unit(0))};
      };
      check_sum(arms, {0, 3});
      const auto deeper = [&](const Index& n) {
        const Total shared = sum(ones(n));
        const Total failing = looked_up(is_invariant ? Index(7) : n);
        const Total inner = acond(n > 0, acond(the(failing) > 0, shared, unit(0)), unit(0));
        return std::pair{acond((rows_agree ? given(0) : n) > 9, inner + failing, unit(0)),
                         acond(n > 2, shared, unit(0))};
      };
      check_sum(deeper, {0, 3});
    }
  }
}

TEST_CASE("an arm that no inner row takes guards the work of an outer row") {
  const auto endless = [](const Index& i) {
    return awhile([](const Total& x) { return the(x) > 0; }, [](const Total& x) { return x | 1; },
                  unit(cast<int>(i)));
  };
  for (const auto& work : std::vector<std::function<Total(const Index&)>>{looked_up, endless}) {
    const auto guarded = [&](const Index& i, const Index& j) {
      return acond(j > 9, work(i), unit(1));
    };
    check(for_2_and_3([&](const Index& i) {
            return sum(for_2_and_3([&](const Index& j) { return guarded(i, j); }));
          }),
          {2, 2});
    check(sum(generate(shape(2, 3),
                       [&](const Index& i, const Index& j) { return the(guarded(i + 2, j)); })),
          {3, 3});
    check(sum(generate(shape(2, 3),
                       [&](const Index& j, const Index& i) { return the(guarded(i + 2, j)); })),
          {3, 3});
    check(for_2_and_3([&](const Index& i) {
            return sum(
                vmap([&](const Index& j) { return work(i) + cast<int>(j); }, Vector<int64_t>()));
          }),
          {0, 0});
  }
}

TEST_CASE("such an arm may give a vector, and only some outer rows may take it") {
  const Row table = use(Vector<int>{5, 6, 7});
  const auto of_row = [&](const Index& i) {
    const auto pair_at = [&](const Index& k) { return gather(compute(fill(shape(2), k)), table); };
    return vmap([&](const Index& j) { return acond(j > i, pair_at(i), pair_at(i % 2)); },
                Vector<int64_t>{1, 3});
  };
  check(flatten(vmap(of_row, Vector<int64_t>{2, 5})), {5, 5, 7, 7, 6, 6, 6, 6});
  check(flatten(vmap(of_row, Vector<int64_t>())), Vector<int>());
}

TEST_CASE("a row's shape is checked in arms and loops, even if no element is read") {
  const Row none = use(Vector<int>());
  const Row three = use(Vector<int>{1, 2, 3});
  const auto fails = [](const std::function<Total(const Index&)>& f,
                        Location where = Location::current()) {
    check_fails<ShapeError>(for_2_and_3(f), {}, where);
  };
  for (const bool rows_agree : {false, true}) {
    const auto count = [&](const Index& n) { return rows_agree ? given(2) : n; };
    fails([&](const Index& n) { return acond(count(n) > 0, maximum(none + ones(n)), unit(0)); });
    fails([&](const Index& n) {
      return sum(aiterate(count(n), [&](const Row& x) { return x + ones(n); }, none));
    });
    fails([&](const Index& n) {
      return sum(aiterate(count(n), [](const Row& x) { return x + 1; }, none + ones(n)));
    });
  }
  fails([&](const Index& n) { return sum(acond(given(1) > 0, none + ones(n), none)); });
  fails([&](const Index& n) {
    return unit(cast<int>(acond(given(1) > 0, three + ones(n), three).size()));
  });
}

} // namespace
} // namespace weft::test
