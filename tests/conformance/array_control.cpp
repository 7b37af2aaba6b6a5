// Conditionals and loops over whole arrays.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Ints = Acc<Vector<int>>;

Ints doubled(const Ints& xs) { return xs * 2; }

TEST_CASE("acond chooses between arrays of any extents") {
  const Ints xs = Vector<int>{1, 2, 3};
  check(acond(xs(0) == 1, xs * 2, Vector<int>{7}), {2, 4, 6});
  check(acond(xs(0) == 2, xs * 2, Vector<int>{7}), Vector<int>{7});
  check(acond(sum(xs) > 5, xs, -xs) + 1, {2, 3, 4});
  check(acond(false, xs, Vector<int>{}).size(), 0);
}

TEST_CASE("acond chooses between tuples of arrays and scalars") {
  const Ints xs = Vector<int>{1, 2, 3};
  for (const bool is_first : {true, false}) {
    const auto [array, size, weight] =
        acond(is_first, std::tuple{xs, 0, 1.5}, std::tuple{-xs, xs.size(), 2});
    check(array, is_first ? Vector<int>{1, 2, 3} : Vector<int>{-1, -2, -3});
    check(size, is_first ? 0 : 3);
    check(weight, is_first ? 1.5 : 2);
  }
}

TEST_CASE("only the chosen arm of acond runs or fails") {
  const Ints xs = Vector<int>{1, 0};
  const Ints endless = awhile([](const Ints&) { return true; }, doubled, xs);
  for (const Ints& bad : {6 / xs, gather(xs + 5, xs), fill(shape(-1), 0), endless}) {
    check(acond(xs(0) == 1, xs, bad), {1, 0});
    check(acond(xs(0) == 0, bad, xs) + acond(xs(1) == 1, bad + 1, xs), {2, 0});
  }
  check_fails<ArithmeticError>(acond(xs(0) == 0, xs, 6 / xs), {"by zero"});
  check_fails<IndexError>(acond(xs(2) == 0, xs, xs), {"(2)"});
}

TEST_CASE("an array may be used both inside an arm and outside") {
  const Ints shared = scanl1(std::plus{}, Vector<int>{1, 2, 3});
  for (const int first : {1, 5}) {
    check(acond(use(Vector<int>{first})(0) == 1, shared * 2, fill(shape(3), 0)) + shared,
          first == 1 ? Vector<int>{3, 9, 18} : Vector<int>{1, 3, 6});
  }
}

TEST_CASE("a chain of conditionals takes time and stack in proportion to its length") {
  const auto chain = [](int length) {
    const Ints flags = Vector<int>{0, 1};
    Ints xs = Vector<int>{0};
    for (int k = 0; k != length; ++k) xs = acond(flags(k % 2) == 1, xs + 1, xs);
    return xs;
  };
  check(chain(40), Vector<int>{20});
  check_same(run(interpreter(), chain(20'000)), Vector<int>{10'000});
}

TEST_CASE("awhile steps for as long as its test holds") {
  const auto is_small = [](const Ints& xs) { return sum(xs) < 40; };
  check(awhile(is_small, doubled, Vector<int>{1, 2}), {16, 32});
  check(awhile(is_small, doubled, Vector<int>{30, 20}), {30, 20});
}

TEST_CASE("afor counts from its first bound up to its limit") {
  const auto append = [](const Index& i, const auto& state) {
    const auto& [xs, total] = state;
    return std::tuple{concat(xs, fill(shape(1), cast<int>(i))), total + i};
  };
  const auto [xs, total] = afor(-1, 3, append, std::tuple{Vector<int>{7}, int64_t{10}});
  check(xs, {7, -1, 0, 1, 2});
  check(total, 12);
  const Ints bounds = Vector<int>{5, 2};
  check(std::get<0>(afor(bounds(0), bounds(1), append, std::tuple{bounds, Index()})), {5, 2});
  check(aiterate(-1, doubled, bounds), {5, 2});
  check(aiterate(bounds(1), doubled, bounds), {20, 8});
  check_fails<ArithmeticError>(aiterate(highest<uint64_t>, doubled, bounds));
}

TEST_CASE("a scalar and an array of rank 0 may stand for each other in a state") {
  const auto halve = [](const auto& state) {
    const Ints next = std::get<0>(state) / 2;
    return std::tuple{next, sum(next), next(0)};
  };
  const auto [xs, total, first] = awhile([](const auto& state) { return std::get<1>(state) > 5; },
                                         halve, std::tuple{Vector<int>{8, 16}, 24, unit(0)});
  check(xs, {1, 2});
  check(total, 3);
  check(first, 1);
}

TEST_CASE("a loop that makes no trip does not run its step") {
  const Ints zeros = Vector<int>{0, 0};
  const auto fails = [&](const Ints& xs) { return xs / zeros + compute(1 / zeros); };
  check(aiterate(0, fails, Vector<int>{1, 2}), {1, 2});
  check_fails<ArithmeticError>(aiterate(1, fails, Vector<int>{1, 2}), {"by zero"});
}

TEST_CASE("a failure ends a loop that would otherwise go on for ever") {
  const Ints table = Vector<int>{1, 2, 3};
  const auto follow = [&](const Ints& xs) { return gather(xs, table); };
  check_fails<IndexError>(awhile([](const Ints&) { return true; }, follow, Vector<int>{0}),
                          {"(3)"});
}

TEST_CASE("a loop's state is replaced all at once") {
  using State = std::tuple<Ints, Ints, Exp<int>>;
  const auto fibonacci = [](const State& state) {
    const auto& [a, b, trips] = state;
    return std::tuple{b, a + b, trips + 1};
  };
  const auto [a, b, trips] = awhile([](const State& state) { return std::get<2>(state) < 5; },
                                    fibonacci, std::tuple{Vector<int>{0}, Vector<int>{1}, 0});
  check(a, Vector<int>{5});
  check(b, Vector<int>{8});
  check(trips, 5);
}

TEST_CASE("a step may read any element of the state, and leaves the initial array as it was") {
  const Ints xs = compute(iota<int>(shape(3), 1));
  const auto rotated = [](const Ints& ys) { return gather(Vector<int>{1, 2, 0}, ys); };
  check(aiterate(4, rotated, xs) * 10 + xs, {21, 32, 13});
}

TEST_CASE("a loop carries floats and records") {
  using State = std::tuple<Exp<Body>, Exp<double>>;
  const auto halve = [](const State& state) {
    const auto& [body, step] = state;
    return std::tuple{Exp<Body>{body.y, body.x, body.mass + step}, step / 2};
  };
  const auto [body, step] = awhile([](const State& state) { return std::get<1>(state) > 0.2; },
                                   halve, std::tuple{Body{1, 2, 0}, 1.0});
  check(body, Body{2, 1, 1.75});
  check(step, 0.125);
}

TEST_CASE("extents may change from trip to trip") {
  const auto grow = [](const Ints& xs) { return scanl(std::plus{}, 1, xs); };
  check(aiterate(4, grow, Vector<int>{}), {1, 2, 4, 8});
  const auto sieve = [](const Ints& xs) {
    return filter([&](const Exp<int>& x) { return x % xs(0) != 0; }, xs);
  };
  check(awhile([](const Ints& xs) { return xs(0) < 7; }, sieve, iota<int>(shape(28), 2)),
        {7, 11, 13, 17, 19, 23, 29});
}

TEST_CASE("loops and conditionals nest") {
  const auto collatz = [](const Ints& xs) { return acond(xs(0) % 2 == 0, xs / 2, 3 * xs + 1); };
  check(aiterate(5, collatz, Vector<int>{6}), Vector<int>{8});
  const auto add_twice = [](const Ints& outer) {
    return aiterate(2, [&](const Ints& inner) { return inner + compute(outer + 1); }, outer);
  };
  check(aiterate(3, add_twice, Vector<int>{0, 1}), {26, 53});
  check(acond(true, aiterate(2, doubled, Vector<int>{1}), Vector<int>{}), Vector<int>{4});
}

TEST_CASE("a compiled loop takes its trip count as a parameter") {
  on_each_backend([](const Backend& backend) {
    const auto shift = compile(
        backend, [](const Ints& xs, Exp<int> trips) { return aiterate(trips, doubled, xs); });
    for (const int trips : {3, 0, 10})
      check_same(shift(Vector<int>{1}, trips), Vector<int>{1 << trips});
  });
}

TEST_CASE("a counted loop copies nothing to the host, and keeps only its result") {
  const auto next = [](const Ints& xs) { return xs + 1; };
  const auto trips = static_cast<int>(capped(2000) / 10);
  on_each_backend([&](const Backend& backend) {
    Vector<int> result;
    const Stats cost = cost_of(
        backend, [&] { result = run(backend, aiterate(trips, next, fill(shape(1000), 0))); });
    CHECK(cost.bytes_to_host == 0);
    CHECK(cost.bytes_in_use < 3 * 4000);
    CHECK(result(999) == trips);
  });
}

TEST_CASE("a loop's state cannot be used outside it") {
  std::vector<Ints> escaped;
  const auto leak = [&](const Ints& xs) { return escaped.emplace_back(xs); };
  check(aiterate(1, leak, Vector<int>{1}), Vector<int>{1});
  check_fails<UnsupportedError>(escaped.front(), {"outside"});
}

TEST_CASE("acond may depend on a scalar function's parameter") {
  const Ints xs = Vector<int>{1, 2};
  const auto nested = [&](const Index& i) { return acond(i == 0, xs, -xs)(i); };
  check(generate(shape(2), nested), {1, -2});
}

TEST_CASE(
    "a long loop whose test depends on data stops at the right trip, whatever comes after it") {
  using Row = Acc<Vector<int>>;
  for (const int trips : {16, 17, 21, 150, 333}) {
    // A trip past the last would divide by zero, and two past would have a negative extent.
    const auto step = [&](auto state) {
      const auto [left, done] = state;
      const Row next = left - 1 + 0 * (1 / left) + sum(fill(shape(trips - done), 0));
      return std::tuple{next.at(0).add(0), done + 1};
    };
    const auto [left, done] = awhile([](auto state) { return maximum(std::get<0>(state)) > 0; },
                                     step, std::tuple{fill(shape(5), trips), Index(0)});
    check(left, {0, 0, 0, 0, 0});
    check(done, trips);
  }
}

TEST_CASE("a failure late in a long loop is reported") {
  using Row = Acc<Vector<int>>;
  const auto step = [](Row v) { return v + 1 + 0 * (1 / (v - 77)); };
  const auto zeros = fill(shape(3), 0);
  check_fails<ArithmeticError>(aiterate(200, step, zeros));
  check_fails<ArithmeticError>(awhile([](Row v) { return sum(v) < 600; }, step, zeros));
}

TEST_CASE("a check that early trips do without comes back when the counter needs it") {
  using Row = Acc<Vector<int>>;
  const auto ones = use(Vector<int>(std::vector<int>(150, 1)));
  const auto step = [&](Index k, Row v) {
    return generate(shape(v), [&](Index i) { return v(i) + ones(i + k); });
  };
  check(afor(0, 148, step, fill(shape(3), 0)), {148, 148, 148});
  check_fails<IndexError>(afor(0, 149, step, fill(shape(3), 0)));
}

TEST_CASE("each trip of a long loop gets its own counter and buffers") {
  using Row = Acc<Vector<uint32_t>>;
  const auto step = [](Index k, auto state) {
    const auto [a, b, c] = state;
    return std::tuple{b, c, Row(reverse(a) * 3 + cast<uint32_t>(k) + sum(b))};
  };
  const Row start = iota<uint32_t>(shape(9));
  const auto inner = [&](Row v) { return std::get<2>(afor(0, 61, step, std::tuple{v, v, start})); };
  check_against_interpreter(aiterate(5, inner, start));
}

} // namespace
} // namespace weft::test
