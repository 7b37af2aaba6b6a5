// Results that take the memory of an operand which nothing else needs.
#include "tests/support/callers_memory.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Longs = Acc<Vector<int64_t>>;
using Pair = std::tuple<Longs, Longs>;

/// Enough for every back end to overwrite. The interpreter never does.
int64_t size_for(const Backend& backend) {
  return capped(is_compiled(backend) ? (1 << 20) + 3 : 1003);
}

Pair after_three_trips(const std::function<Pair(const Longs&, const Longs&)>& step,
                       const Longs& first, const Longs& second) {
  const auto on_pair = [&](const Pair& pair) { return std::apply(step, pair); };
  return aiterate(3, on_pair, Pair{first, second});
}

/// `program` gets 0, 1, 2, … and must give what `expected` gives for each of them.
void check_on_positions(const std::function<Longs(const Longs&)>& program,
                        const std::function<int64_t(int64_t position, int64_t size)>& expected,
                        Location where = Location::current()) {
  on_each_backend([&](const Backend& backend) {
    const int64_t size = size_for(backend);
    check_same(run(backend, program(compute(iota<int64_t>(shape(size))))),
               tabulate<int64_t>(size, [&](int64_t k) { return expected(k, size); }), {}, where);
  });
}

TEST_CASE("a loop that updates its state element by element needs one copy of it") {
  const auto step = [](const Longs& a, const Longs& b) { return Pair{2 * a + b, b + 1}; };
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend) || capped(highest<int64_t>) < (1 << 20)) return;
    const auto zeros = fill(shape(size_for(backend)), int64_t{0});
    const auto [a, b] = after_three_trips(step, zeros + 1, zeros + 2);
    const int64_t taken =
        bytes_taken(backend, [&, last = a + b] { CHECK(run(backend, maximum(last))() == 31); });
    CHECK(taken < 3 * size_for(backend) * 8);
  });
}

TEST_CASE("an operand that has another name, or a later reader, is not overwritten") {
  check_on_positions(
      [](const Longs& xs) {
        const auto step = [](const Longs& a, const Longs& b) { return Pair{a + 1, b}; };
        const auto [a, b] = after_three_trips(step, xs, xs);
        return 10 * a + b;
      },
      [](int64_t k, int64_t) { return 11 * k + 30; });
  check_on_positions(
      [](const Longs& xs) {
        const auto step = [](const Longs& a, const Longs& b) { return Pair{a + b, a}; };
        return std::get<0>(after_three_trips(step, xs, xs)) - xs;
      },
      [](int64_t k, int64_t) { return 4 * k; });
}

TEST_CASE("an operand that is read at other positions is not overwritten") {
  check_on_positions([](const Longs& xs) { return 2 * xs + reverse(xs); },
                     [](int64_t k, int64_t size) { return k + size - 1; });
  check_on_positions([](const Longs& xs) { return xs + xs(1); },
                     [](int64_t k, int64_t) { return k + 1; });
}

TEST_CASE("two results may each overwrite what the other reads") {
  check_on_positions(
      [](const Longs& xs) {
        const auto step = [](const Longs& a, const Longs& b) { return Pair{a + b, a - b}; };
        const auto [a, b] = after_three_trips(step, xs, fill(shape(xs), int64_t{1}));
        return 10 * a + b;
      },
      [](int64_t k, int64_t) { return 22 * k + 18; });
}

TEST_CASE("a map that has joined a fold overwrites each element once") {
  check_on_positions(
      [](const Longs& xs) {
        const Longs next = xs + 1;
        return acond(the(sum(next)) > 0, next, -next) + the(maximum(next));
      },
      [](int64_t k, int64_t size) { return k + 1 + size; });
  check_on_positions(
      [](const Longs& xs) {
        const auto step = [](const Longs& a, const Longs& b) {
          const Longs next = a + 1;
          return Pair{next, b + the(minimum(next))};
        };
        const auto [a, b] = after_three_trips(step, xs, -xs);
        return 2 * a + b;
      },
      [](int64_t k, int64_t) { return k + 12; });
}

TEST_CASE("indices may be overwritten by what they select") {
  check_on_positions([](const Longs& xs) { return gather(xs, compute(-iota<int64_t>(shape(xs)))); },
                     [](int64_t k, int64_t) { return -k; });
}

TEST_CASE("run_into may overwrite an input from a map that has joined a fold") {
  on_each_backend([](const Backend& backend) {
    const int64_t size = size_for(backend);
    const CallersMemory<int64_t> memory(backend, size);
    const Longs next = use(memory.part(0, size)) + 1;
    run_into(backend, memory.part(0, size), acond(the(sum(next)) > 0, next, -next));
    CHECK(memory.elements() ==
          tabulate<int64_t>(size, [](int64_t k) { return k + 1; }).to_vector());
  });
}

} // namespace
} // namespace weft::test
