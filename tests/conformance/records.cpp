// Tuples and structs as elements.
#include "tests/support/test.hpp"

struct Tagged {
  std::tuple<std::int8_t, bool> tag;
  Body body;
};
WEFT_STRUCT(Tagged, tag, body);

struct Wrapper {
  int value;
};
WEFT_STRUCT(Wrapper, value);

namespace plane {

struct Vec {
  double x;
  double y;
};

} // namespace plane

WEFT_STRUCT(plane::Vec, x, y);

namespace plane {

using weft::Exp;

inline Exp<Vec> operator+(const Exp<Vec>& a, const Exp<Vec>& b) { return {a.x + b.x, a.y + b.y}; }
inline Exp<Vec> operator-(const Exp<Vec>& a) { return {-a.x, -a.y}; }
inline Exp<Vec> operator*(const Exp<double>& scale, const Exp<Vec>& a) {
  return {scale * a.x, scale * a.y};
}

} // namespace plane

namespace weft::test {
namespace {

TEST_CASE("the host reads back the tuples and structs that it stored") {
  const Vector<Tagged> items{{{-1, true}, {1, 2, 3}}, {{5, false}, {4, 5, 6}}};
  CHECK(items(0).tag == std::tuple<int8_t, bool>{-1, true});
  CHECK(items.to_vector()[1].body.mass == 6);
  check(use(items), items);
}

TEST_CASE("a tuple Exp has structured bindings and get") {
  const auto rearrange = [](const Exp<std::tuple<int, double>>& pair) {
    const auto [count, weight] = pair;
    return std::tuple{weight * count, get<0>(pair), true};
  };
  check(map(rearrange, Vector<std::tuple<int, double>>{{2, 0.5}, {3, 1.5}}),
        {{1.0, 2, true}, {4.5, 3, true}});
}

TEST_CASE("a struct Exp has the struct's members") {
  const Vector<Body> bodies{{1, 2, 10}, {3, 4, 20}};
  check(map([](const Exp<Body>& b) { return b.mass * (b.x + b.y); }, bodies), {30, 140});
  check(map([](const Exp<Body>& b) { return Exp<Body>{b.y, 0, b.mass}; }, bodies),
        {{2, 0, 10}, {4, 0, 20}});
  check(map([](const Exp<Wrapper>& w) { return Exp<Wrapper>{w.value + 1}; }, Vector<Wrapper>{{1}}),
        Vector<Wrapper>{Wrapper{2}});
}

TEST_CASE("assigning to a field changes one copy") {
  const Exp<Body> original = Body{1, 2, 3};
  Exp<Body> moved = original;
  moved.x += 10;
  check(moved, {11, 2, 3});
  check(original, {1, 2, 3});

  Exp<std::tuple<int, float>> pair = std::tuple{1, 2};
  get<1>(pair) *= 0.25;
  check(pair, {1, 0.5F});
}

TEST_CASE("tuples and structs nest") {
  const auto flip = [](const Exp<Tagged>& item) {
    const auto [level, is_set] = item.tag;
    return Exp<Tagged>{std::tuple{-level, !is_set}, {item.body.y, item.body.x, item.body.mass}};
  };
  check(map(flip, Vector<Tagged>{{{-1, true}, {1, 2, 3}}}),
        Vector<Tagged>{Tagged{{1, false}, {2, 1, 3}}});
  check(unit(std::tuple{1, std::tuple{Exp<float>(2), Body{3, 4, 5}}}),
        std::tuple{1, std::tuple{2.0F, Body{3, 4, 5}}});
}

TEST_CASE("cond chooses a whole tuple or struct") {
  const auto as_tuple = [](Index i) { return cond(i == 0, std::tuple{i, 0.5}, std::tuple{7, 2}); };
  check(generate(shape(2), as_tuple), {{0, 0.5}, {7, 2.0}});
  const auto as_struct = [](Index i) { return cond(i == 0, Body{1, 2, 3}, Exp<Body>{4, 5, 6}); };
  check(generate(shape(2), as_struct), {{1, 2, 3}, {4, 5, 6}});
}

TEST_CASE("unzip undoes zip, and splits structs") {
  const auto [counts, flags] = unzip(zip(Vector<int>{1, 2, 3}, Vector<bool>{true, false}));
  check(counts, {1, 2});
  check(flags, {true, false});
  const auto [xs, ys, masses] = unzip(Vector<Body>{{1, 2, 10}, {3, 4, 20}});
  check(ys, {2, 4});
  check(masses, {10, 20});
}

TEST_CASE("fields of different widths stay together at every size") {
  using Mixed = std::tuple<bool, uint8_t, int16_t, float, uint64_t>;
  const auto mixed = [](int64_t k) { return Mixed(k % 3 == 0, k, -k, k, noise(k)); };
  for (const int64_t size : boundary_sizes(5000)) {
    const auto reversed = gather(iota(shape(size), size - 1, -1), tabulate<Mixed>(size, mixed));
    check(reversed, tabulate<Mixed>(size, [&](int64_t k) { return mixed(size - 1 - k); }));
  }
}

TEST_CASE("sum adds tuples and structs field by field") {
  check(sum(Vector<Body>{{1, 2, 10}, {3, 4, 20}}), Body{4, 6, 30});
  check(sum(Vector<std::tuple<uint8_t, bool, float>>{{200, true, 0.5F}, {100, true, 1}}),
        std::tuple<int64_t, int64_t, float>{300, 2, 1.5F});
}

TEST_CASE("a struct's own operators are chosen, with host scalars and on arrays too") {
  using plane::Vec;
  Exp<Vec> v = Vec{2, 6};
  check(0.5 * v, {1, 3});
  check(2 * v + -v, {2, 6});
  v += Vec{1, 1};
  check(v, {3, 7});

  const Vector<Vec> host{{2, 6}, {-4, 1}};
  const auto vs = use(host);
  check(0.5 * vs, {{1, 3}, {-2, 0.5}});
  check(Vector<double>{1, 2} * vs + v, {{5, 13}, {-5, 9}});
  check(-host, {{-2, -6}, {4, -1}});
  check(fold1(std::plus{}, vs), Vec{-2, 7});
}

TEST_CASE("tuples and std::arrays add and subtract field by field") {
  Exp<std::tuple<uint8_t, float>> pair = std::tuple{200, 0.5};
  check(pair + pair, {144, 1.0F});
  check(std::tuple{1, Exp<float>(2)} - pair, {57, 1.5F});
  pair -= std::tuple{1, 1};
  check(pair, {199, -0.5F});

  const Exp<std::array<int, 2>> items = std::array{1, 2};
  check(items - std::array{10, 20}, {-9, -18});
  const Exp<std::tuple<plane::Vec, std::array<int, 2>>> nested{plane::Vec{1, 2}, items};
  check(nested + nested, {plane::Vec{2, 4}, {2, 4}});
}

TEST_CASE("std::plus combines tuples") {
  const auto pairs = zip(Vector<int>{1, 2, 3}, Vector<float>{0.5, 1, 2});
  check(pairs + pairs, {{2, 1.0F}, {4, 2.0F}, {6, 4.0F}});
  check(fold(std::plus{}, std::tuple{10, 0}, pairs), std::tuple{16, 3.5F});
  check(scanl1(std::plus{}, pairs), {{1, 0.5F}, {3, 1.5F}, {6, 3.5F}});
  check(scatter(std::plus{}, Vector<int>{1, 0, 1}, fill(shape(2), std::tuple{0, 0.0F}), pairs),
        {{2, 1.0F}, {4, 2.5F}});
}

TEST_CASE("an element may have many fields") {
  const auto multiples = []<class X>(const X& x) {
    return [&]<int... K>(std::integer_sequence<int, K...>) {
      return std::tuple{x * (K + 1)...};
    }(std::make_integer_sequence<int, 16>{});
  };
  const auto size = static_cast<int>(capped(3000));
  check(sum(map(multiples, iota<int>(shape(size), 1))), multiples(size * (size + 1) / 2));
}

} // namespace
} // namespace weft::test
