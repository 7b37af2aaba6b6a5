// `Half`: its conversions, its arithmetic, and its likeness to the other primitives.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

constexpr int64_t finite_magnitudes = 0x7c00;

Half with_bits(uint64_t bits) { return Half::from_bits(static_cast<uint16_t>(bits)); }

/// By IEEE 754's definition. Past the greatest finite value it goes on as if there were more.
double value_of(int64_t magnitude) {
  const auto exponent = static_cast<int>(magnitude / 1024);
  const auto fraction = static_cast<double>(magnitude % 1024);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

/// All finite magnitudes, or a sample of them that has both ends.
std::vector<int64_t> magnitudes() {
  const int64_t count = capped(6 * finite_magnitudes) / 6;
  std::vector<int64_t> chosen;
  for (int64_t k = 0; k != count; ++k) chosen.push_back(k * (finite_magnitudes - 1) / (count - 1));
  return chosen;
}

TEST_CASE("a Half converts exactly to wider types") {
  std::vector<Half> halves{infinity<Half>, -infinity<Half>, not_a_number<Half>};
  std::vector<float> floats{infinity<float>, -infinity<float>, not_a_number<float>};
  for (const int64_t magnitude : magnitudes()) {
    const auto value = static_cast<float>(value_of(magnitude));
    halves.insert(halves.end(), {with_bits(magnitude), with_bits(magnitude | 0x8000)});
    floats.insert(floats.end(), {value, -value});
  }
  check_same(Vector<float>(halves), Vector<float>(floats));
  check(cast<float>(use(Vector<Half>(halves))), Vector<float>(floats));
}

TEST_CASE_TEMPLATE("a Half whose bits are a comparison's 1 is tiny, and not one", T, float,
                   double) {
  const auto below_five = [](const Exp<double>& x) {
    const auto reduced = while_loop([](auto y) { return y > 1; }, [](auto y) { return y / 2; }, x);
    return T{5} - cast<T>(bit_cast<Half>(cast<uint16_t>(reduced != 0)));
  };
  const auto program = map(below_five, Vector<double>{1, 0, 6});
  const T below = T{5} - T{0x1p-24};
  check(program, {below, 5, below});
  for (const Backend& each : available_backends()) {
    if (!is_under_test(each.name())) continue;
    check_same(run(backend(each.name(), {.fast_math = true}), program), Vector<T>{below, 5, below});
  }
}

TEST_CASE_TEMPLATE("a conversion to Half rounds once, and ties to even", T, float, double) {
  std::vector<T> inputs{highest<T>, -infinity<T>, not_a_number<T>, -0.0,
                        std::numeric_limits<T>::denorm_min()};
  std::vector<Half> nearest{infinity<Half>, -infinity<Half>, not_a_number<Half>, with_bits(0x8000),
                            with_bits(0)};
  for (const int64_t below : magnitudes()) {
    const auto tie = static_cast<T>((value_of(below) + value_of(below + 1)) / 2);
    inputs.insert(inputs.end(), {std::nextafter(tie, T{0}), -tie, std::nextafter(tie, highest<T>)});
    nearest.insert(nearest.end(),
                   {with_bits(below), -with_bits(below + below % 2), with_bits(below + 1)});
  }
  check_same(Vector<Half>(inputs), Vector<Half>(nearest));
  check(cast<Half>(use(Vector<T>(inputs))), Vector<Half>(nearest));
}

TEST_CASE("Half converts to and from integers") {
  check(cast<Half>(use(Vector<int64_t>{-3, 2049, 2051, 65519, 65520})),
        {-3, 2048, 2052, 65504, infinity<Half>});
  check(cast<int8_t>(use(Vector<Half>{-2.75, 300, not_a_number<Half>})), {-2, 127, 0});
  check(cast<bool>(use(Vector<Half>{-0.0, 0.25})), {false, true});
  check(bit_cast<uint16_t>(Exp<Half>(1)), 0x3c00);
  check(bit_cast<Half>(Exp<int16_t>(0x4000)), 2);
}

TEST_CASE("Half arithmetic is correctly rounded") {
  const int64_t size = capped(10'000);
  const auto at = [](int64_t k) { return static_cast<double>(with_bits(noise(k))); };
  const auto operand = [&](int64_t which) {
    return use(tabulate<Half>(size, [&](int64_t k) { return at(3 * k + which); }));
  };
  const auto rounded = [&](const std::function<double(double, double, double)>& f) {
    return tabulate<Half>(size,
                          [&](int64_t k) { return f(at(3 * k), at(3 * k + 1), at(3 * k + 2)); });
  };
  const auto a = operand(0);
  const auto b = operand(1);
  check(a + b, rounded([](double x, double y, double) { return x + y; }));
  check(a - b, rounded([](double x, double y, double) { return x - y; }));
  check(a * b, rounded([](double x, double y, double) { return x * y; }));
  check(a / b, rounded([](double x, double y, double) { return x / y; }));
  check(sqrt(a), rounded([](double x, double, double) { return std::sqrt(x); }));
  check(fma(a, b, operand(2)), rounded([](double x, double y, double z) { return x * y + z; }));
  // 3 * 683 is a tie, which a `float` would make of this sum too.
  check(fma(Exp<Half>(3), 683, 0x1p-24), 2050);
}

TEST_CASE("Half stands between the integers and float") {
  const Exp<Half> h = 1.5;
  check(h * 0.5, Half(0.75));
  static_assert(std::is_same_v<decltype(h * 0.5), Exp<Half>>);
  static_assert(std::is_same_v<decltype(h + Exp<unsigned>()), Exp<Half>>);
  static_assert(std::is_same_v<decltype(Exp<int>() * Half()), Exp<Half>>);
  static_assert(std::is_same_v<decltype(h + Exp<float>()), Exp<float>>);
  static_assert(std::is_same_v<decltype(Exp<double>() + Half()), Exp<double>>);
  static_assert(std::is_same_v<decltype(Half() + Half()), Half>);
  check(cond(h > 1, -h, 0), -1.5);
  check(cond(!h, 1, Exp<float>(Half(2))), 2);
}

TEST_CASE("the maths functions know Half's own limits") {
  const auto xs = use(Vector<Half>{0, 0x1p-24, 0x1p-14, -1, infinity<Half>});
  check(fpclassify(xs), {FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_NORMAL, FP_INFINITE});
  check(isnormal(xs), {false, false, true, true, false});
  check(nextafter(xs, -2), {-0x1p-24, 0, 0x1p-14 - 0x1p-24, -1 - 0x1p-10, 65504});
  check(ldexp(xs, 16), {0, 0x1p-8, 4, -infinity<Half>, infinity<Half>});
  check(exp(Exp<Half>(1)), 2.71828);
  check(frexp(Exp<Half>(12)), {0.75, 4});
  check(modf(Exp<Half>(-2.5)), {-0.5, -2});
  check(lround(Exp<Half>(2.5)), 3);
}

TEST_CASE("reductions treat Half as a number") {
  const Vector<Half> xs{2, -3, 0.5, -1};
  check(minimum(xs), Half(-3));
  check(maximum(xs), Half(2));
  check(argmin(xs), 1);
  check(fold(std::plus{}, 10, xs), Half(8.5));
  check(scatter(std::plus{}, Vector<int>{0, 1, 0, 1}, fill(shape(2), Half(1)), xs), {3.5, -3});
}

TEST_CASE("sort and run_lengths compare Half by value") {
  const Vector<Half> xs{not_a_number<Half>, 0.0, -0.0, -1, 2, -3};
  check(sort(xs), {-3, -1, 0.0, -0.0, 2, not_a_number<Half>});
  check(argsort(xs), {5, 3, 1, 2, 4, 0});
  check(std::get<1>(sort_by_key(xs, iota(shape(6)))), {5, 3, 1, 2, 4, 0});
  check(std::get<1>(run_lengths(xs)), {1, 2, 1, 1, 1});
}

TEST_CASE("sum and product of Half round once") {
  const int64_t size = capped(5'000);
  check(sum(concat(Vector<Half>{4096}, fill(shape(size), Half(1)))), Half(4096 + size));
  check(sum(Vector<Half>{60000, 60000, -60000}), Half(60000));
  check(product(Vector<Half>{1024, 1024, 0x1p-12}), Half(256));
  check(sum(Vector<std::tuple<Half, uint16_t>>{{1.5, 65535}, {-4, 1}}), {{-2.5, 65536}});
}

TEST_CASE("an iota of Half is right at positions that Half cannot hold") {
  check(slit(2049, 1, iota<Half>(shape(2050), -2000)), {49});
  check(drop(65536, iota<Half>(shape(65537), 0, 0x1p-10)), {64});
}

TEST_CASE("on the host, an array of Half is like one of float") {
  const std::vector<Half> memory{1.5, -0.25};
  check(use(borrow(memory)) * 2, {3, -0.5});
  CHECK(borrow(memory).span().data() == memory.data());
  CHECK(Vector<Half>{0.0} == Vector<Half>{-0.0});
  CHECK(Vector<Half>{not_a_number<Half>} != Vector<Half>{not_a_number<Half>});

  std::ostringstream text;
  text << borrow(memory) << ' ' << memory[0] * memory[1];
  CHECK(text.str() == "Vector (2) [1.5, -0.25] -0.375");

  on_each_backend([&](const Backend& backend) {
    const auto scale = compile(backend, [](Acc<Vector<Half>> xs, Exp<Half> k) { return xs * k; });
    check_same(scale(borrow(memory), 4), Vector<Half>{6, -1});
  });
}

TEST_CASE("every Half widens to the host's bits, NaNs too") {
  const auto halves =
      tabulate<Half>(1 << 16, [](int64_t k) { return Half::from_bits(static_cast<uint16_t>(k)); });
  check(map([](const Exp<Half>& h) { return bit_cast<uint32_t>(cast<float>(h)); }, halves),
        tabulate<uint32_t>(1 << 16,
                           [&](int64_t k) { return std::bit_cast<uint32_t>(float{halves(k)}); }));
}

TEST_CASE("the low byte of a computed Half is of its bits, and not of its value") {
  const auto low_byte = [](Exp<int8_t> x, Exp<int8_t> y) {
    return cast<int8_t>(bit_cast<uint16_t>(cast<Half>(x) + cast<Half>(y)));
  };
  const auto ones = use(run(fill(shape(8, 2), int8_t{1})));
  const auto three = cast<int8_t>(use(run(fill(shape(), int64_t{3}))));
  check(ones.at(range(0, 1), all).combine(low_byte, three),
        tabulate<int8_t>(std::array<int64_t, 2>{8, 2}, [](int64_t k) { return k < 2 ? 0 : 1; }));
}

} // namespace
} // namespace weft::test
