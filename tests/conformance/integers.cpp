// Integer operators and functions on every pair of edge values, against 128-bit arithmetic.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

__extension__ using Wide = __int128;

template <class T>
constexpr int width = 8 * sizeof(T);

template <class T>
std::vector<T> edge_values() {
  const Wide top = highest<T>;
  const Wide bits = width<T>;
  std::vector<T> values;
  for (const Wide value : std::initializer_list<Wide>{
           0, 1, 2, 3, 7, 10, 100, bits - 1, bits, bits + 1, top / 3, top / 2 + 1, top, top + 1}) {
    values.push_back(static_cast<T>(value));
    values.push_back(static_cast<T>(-value));
  }
  return values;
}

/// The host's meaning of an operation. Cutting its result to size makes it wrap.
using Meaning = Wide (*)(Wide, Wide);

/// Every pair of edge values, with ones in place of zeros on the right if they are divisors.
template <class T>
class Pairs {
public:
  explicit Pairs(bool are_divisors = false) {
    for (const T a : edge_values<T>()) {
      for (const T b : edge_values<T>()) {
        left_.push_back(a);
        right_.push_back(are_divisors && b == 0 ? 1 : b);
      }
    }
  }

  void expect(Exp<T> (*f)(const Exp<T>&, const Exp<T>&), Meaning meaning,
              Location where = Location::current()) const {
    std::vector<T> expected;
    for (std::size_t k = 0; k != left_.size(); ++k)
      expected.push_back(static_cast<T>(meaning(left_[k], right_[k])));
    check(zip_with(f, Vector<T>(left_), Vector<T>(right_)), Vector<T>(expected), {}, where);
  }

private:
  std::vector<T> left_;
  std::vector<T> right_;
};

// Function pointers, so that all the operations on one type share one instantiation of the check.
#define ON_EXPS(...)                                                                               \
  [](const Exp<T>& a, [[maybe_unused]] const Exp<T>& b) { return cast<T>(__VA_ARGS__); }
#define ON_HOST(...) [](Wide a, [[maybe_unused]] Wide b) -> Wide { return __VA_ARGS__; }
#define ON_BOTH(...) ON_EXPS(__VA_ARGS__), ON_HOST(__VA_ARGS__)
#define INTEGER_TYPES int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

Wide magnitude(Wide a) { return a < 0 ? -a : a; }
Wide wrapping_product(Wide a, Wide b) {
  return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
}
Wide modulo(Wide a, Wide b) { return (a % b + b) % b; }
Wide common_divisor(Wide a, Wide b) { return b == 0 ? magnitude(a) : common_divisor(b, a % b); }
Wide common_multiple(Wide a, Wide b) {
  return a == 0 ? 0 : wrapping_product(magnitude(a) / common_divisor(a, b), magnitude(b));
}

TEST_CASE_TEMPLATE("integer operators wrap, and compare by value", T, INTEGER_TYPES) {
  const Pairs<T> pairs;
  pairs.expect(ON_BOTH(a + b));
  pairs.expect(ON_BOTH(a - b));
  pairs.expect(ON_EXPS(a * b), wrapping_product);
  pairs.expect(ON_BOTH(-a));
  pairs.expect(ON_BOTH((a & b) + 3 * (+a | b) + 5 * (~a ^ b)));
  pairs.expect(
      ON_BOTH((a == b) + 2 * (a != b) + 4 * (a < b) + 8 * (a <= b) + 16 * (a > b) + 32 * (a >= b)));
  pairs.expect(ON_EXPS(min(a, b)), ON_HOST(std::min(a, b)));
  pairs.expect(ON_EXPS(max(a, b)), ON_HOST(std::max(a, b)));
  pairs.expect(ON_EXPS(clamp(a, 2, 10)), ON_HOST(std::clamp<Wide>(a, 2, 10)));
  pairs.expect(ON_EXPS(abs(a)), ON_HOST(magnitude(a)));
  pairs.expect(ON_EXPS(sign(a)), ON_HOST((a > 0) - (a < 0)));
}

TEST_CASE_TEMPLATE("a chain of minima or maxima keeps its operands' signs", T, INTEGER_TYPES) {
  const auto noisy = [](int64_t first) {
    return use(tabulate<T>(1000, [&](int64_t k) { return noise(first + k); }));
  };
  const auto chains = [](const Exp<T>& a, const Exp<T>& b, const Exp<T>& c, const Exp<T>& d) {
    const auto narrow = [](const auto& x) { return cast<int>(x); };
    return std::tuple{max(max(-a, -b), max(-c, -d)),
                      min(min(-a, b), c),
                      max(max(a, -a), d),
                      min(max(-b, c), d),
                      max(max(abs(a), abs(c)), b - d),
                      max(max(narrow(-d), narrow(-b)), narrow(c))};
  };
  const auto results = zip_with(chains, noisy(0), noisy(1000), noisy(2000), noisy(3000));
  check_against_interpreter(results);
  // Alone, each is all that uses its negations.
  std::apply([](const auto&... each) { (check_against_interpreter(each), ...); }, unzip(results));
}

TEST_CASE_TEMPLATE("a shift count outside the width shifts everything out", T, INTEGER_TYPES) {
  const Pairs<T> pairs;
  pairs.expect(ON_EXPS(a << b), ON_HOST(0 <= b && b < width<T> ? a << b : 0));
  pairs.expect(ON_EXPS(a >> b), ON_HOST(a >> (0 <= b && b < width<T> ? b : width<T>)));
}

TEST_CASE_TEMPLATE("division truncates or rounds down, and the lowest over -1 wraps", T,
                   INTEGER_TYPES) {
  const Pairs<T> pairs(true);
  pairs.expect(ON_BOTH(a / b));
  pairs.expect(ON_BOTH(a % b));
  pairs.expect(ON_EXPS(floor_div(a, b)), ON_HOST((a - modulo(a, b)) / b));
  pairs.expect(ON_EXPS(floor_mod(a, b)), modulo);
}

TEST_CASE_TEMPLATE("division by a host scalar is the same as a literal and as an argument", T,
                   INTEGER_TYPES) {
  const std::vector<T> values = edge_values<T>();
  const auto xs = use(Vector<T>(values));
  // Both results of a division, in one value.
  const auto mixed = [](const auto& a, const auto& b) { return a / b + 3 * (a % b); };
  std::vector<T> divisors = values;
  std::erase(divisors, 0);

  // One structure with a changing scalar, which is an argument from its second value on.
  std::vector<T> table;
  for (const T divisor : divisors) {
    for (const T value : values) table.push_back(static_cast<T>(mixed(Wide{value}, Wide{divisor})));
    check(map([&](const Exp<T>& x) { return mixed(x, divisor); }, xs),
          Vector<T>(std::vector<T>(table.end() - std::ssize(values), table.end())));
  }

  // One program that runs once, so that all its divisors are literals.
  const auto entry = [&](const Index& row, const Index& column) {
    Exp<T> chosen;
    for (std::size_t k = 0; k != divisors.size(); ++k)
      chosen = cond(row == k, mixed(xs(column), divisors[k]), chosen);
    return chosen;
  };
  check(generate(shape(divisors.size(), values.size()), entry),
        Matrix<T>({divisors.size(), values.size()}, table));
}

TEST_CASE_TEMPLATE("the lowest value has wrapped before it is widened or compared", T, int8_t,
                   int16_t, int32_t) {
  const auto sides = [](const Exp<int64_t>& wide, const Exp<T>& minus_one) {
    const Exp<T> x = cast<T>(wide);
    return std::tuple{cast<int64_t>(-x),
                      cast<int64_t>(abs(x)),
                      cast<int64_t>(x / minus_one),
                      cast<int64_t>(x * minus_one),
                      -x < 0,
                      abs(x) < 0};
  };
  const int64_t low = -int64_t{highest<T>} - 1;
  check(zip_with(sides, Vector<int64_t>{low}, Vector<T>{-1}), {{low, low, low, low, true, true}});
}

TEST_CASE_TEMPLATE("a negated bool keeps its sign as a float", T, Half, float, double) {
  check(cast<T>(-cast<int>(use(Vector<int>{5, 0, 7, 0, 1}) != 0)), {-1, 0, -1, 0, -1});
}

TEST_CASE("a quotient by an argument may be divided again by a literal") {
  const auto xs = use(Vector<uint64_t>{highest<uint64_t>, 44, 0});
  check(xs / cast<uint64_t>(xs.size()) / 7, {highest<uint64_t> / 21, 2, 0});
}

TEST_CASE_TEMPLATE("gcd and lcm work on magnitudes", T, int8_t, uint16_t, int32_t, uint64_t) {
  const Pairs<T> pairs;
  pairs.expect(ON_EXPS(gcd(a, b)), common_divisor);
  pairs.expect(ON_EXPS(lcm(a, b)), common_multiple);
}

TEST_CASE_TEMPLATE("the functions of <bit> agree with the host's", T, uint8_t, uint16_t, uint32_t,
                   uint64_t) {
  const Pairs<T> pairs;
  pairs.expect(ON_EXPS(popcount(a)), ON_HOST(std::popcount(T(a))));
  pairs.expect(ON_EXPS(countl_zero(a)), ON_HOST(std::countl_zero(T(a))));
  pairs.expect(ON_EXPS(countl_one(a)), ON_HOST(std::countl_one(T(a))));
  pairs.expect(ON_EXPS(countr_zero(a)), ON_HOST(std::countr_zero(T(a))));
  pairs.expect(ON_EXPS(countr_one(a)), ON_HOST(std::countr_one(T(a))));
  pairs.expect(ON_EXPS(bit_width(a)), ON_HOST(std::bit_width(T(a))));
  pairs.expect(ON_EXPS(has_single_bit(a)), ON_HOST(std::has_single_bit(T(a))));
  pairs.expect(ON_EXPS(bit_floor(a)), ON_HOST(std::bit_floor(T(a))));
  pairs.expect(ON_EXPS(bit_ceil(a >> 1)), ON_HOST(std::bit_ceil(T(a >> 1))));
  pairs.expect(ON_EXPS(rotl(a, b)), ON_HOST(std::rotl(T(a), int(b % width<T>))));
  pairs.expect(ON_EXPS(rotr(a, b)), ON_HOST(std::rotr(T(a), int(b % width<T>))));
}

TEST_CASE("the functions of <bit> read a signed value's bits") {
  const auto xs = use(Vector<int16_t>{-1, lowest<int16_t>, 0x1234});
  check(popcount(xs), {16, 1, 5});
  check(countl_zero(xs), {0, 0, 3});
  check(rotl(xs, -4), {-1, 0x0800, 0x4123});
  check(byteswap(xs), {-1, 0x0080, 0x3412});
  check(byteswap(Exp<uint64_t>(0x0102'0304'0506'0708)), 0x0807'0605'0403'0201);
}

} // namespace
} // namespace weft::test
