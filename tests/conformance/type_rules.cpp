// The types that scalar operators and functions give, and how host scalars adapt.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

template <class Expression, class T>
constexpr bool gives = std::is_same_v<Expression, Exp<T>>;

TEST_CASE("two Exps meet in their common type") {
  const Exp<uint8_t> pixel = 200;
  const Exp<int8_t> tiny = -100;
  const Exp<int> whole = -3;
  const Exp<int64_t> wide = int64_t{1} << 40;
  const Exp<float> single = 0.5F;
  const Exp<double> precise = 0.1;
  static_assert(gives<decltype(pixel + pixel), uint8_t>);
  static_assert(gives<decltype(pixel + tiny), int>);
  static_assert(gives<decltype(whole * wide), int64_t>);
  static_assert(gives<decltype(wide * single), float>);
  static_assert(gives<decltype(single + precise), double>);
  static_assert(gives<decltype(whole < precise), bool>);
  check(pixel + pixel, 144);
  check(pixel + tiny, 100);
  check(pixel > tiny, true);
  check(whole * wide, -3 * (int64_t{1} << 40));
  check(wide * single, 0x1p39F);
  check(single + precise, 0.6);
  check(Exp<uint32_t>(highest<uint32_t>) + wide, (int64_t{1} << 40) + highest<uint32_t>);
}

TEST_CASE("arithmetic promotes bool to int, and bit operators keep it") {
  const Exp<bool> yes = true;
  static_assert(gives<decltype(yes + yes), int>);
  static_assert(gives<decltype(-yes), int>);
  static_assert(gives<decltype(yes & yes), bool>);
  static_assert(gives<decltype(yes * 2.5), double>);
  check(yes + yes, 2);
  check(-yes, -1);
  check(~yes, -2);
  check(yes << 4, 16);
  check(yes ^ yes, false);
  check(yes * 2.5, 2.5);
}

TEST_CASE("a shift keeps its left type and takes any count") {
  const Exp<uint8_t> byte = 0x81;
  static_assert(gives<decltype(byte << Index(1)), uint8_t>);
  static_assert(gives<decltype(1 << byte), int>);
  check(byte << Index(1), 2);
  check(byte << Index(256), 0);
  check(byte >> 257, 0);
  check(Exp<int>(-8) >> Exp<uint64_t>(uint64_t{1} << 32), -1);
  check(Index(1) << Exp<int8_t>(-1), 0);
  check(Index(1) << Exp<uint8_t>(40), int64_t{1} << 40);
}

TEST_CASE("a host scalar takes the Exp's type, unless it makes an integer floating") {
  const Exp<float> single = 3;
  const Exp<uint8_t> byte = 250;
  static_assert(gives<decltype(single * 0.1), float>);
  static_assert(gives<decltype(byte + 10), uint8_t>);
  static_assert(gives<decltype(byte * 0.5F), float>);
  static_assert(gives<decltype(0.5 * byte), double>);
  check(single * 0.1, 3 * 0.1F);
  check(byte + 10, 4);
  check(0.5 * byte, 125.0);
  check(Exp<unsigned>(1) - 2, highest<unsigned>);
}

TEST_CASE("a host integer that does not fit is an ArithmeticError") {
  check_throws<ArithmeticError>([] { Exp<uint8_t>(1) + 256; }, {"256", "u8"});
  check_throws<ArithmeticError>([] { Exp<int8_t>(1) + -129; }, {"-129", "i8"});
  check_throws<ArithmeticError>([] { Exp<unsigned>(1) * -1; }, {"-1", "u32"});
  check_throws<ArithmeticError>([] { Index(1) + highest<uint64_t>; }, {"18446744073709551615"});
  check_throws<ArithmeticError>([] { fold(std::plus{}, 300, Vector<uint8_t>{1}); }, {"300"});
  check(Exp<int8_t>(0) + -128, -128);
}

TEST_CASE("maths functions keep a floating type and make integers double") {
  static_assert(gives<decltype(sqrt(Exp<float>())), float>);
  static_assert(gives<decltype(pow(Exp<float>(), 2)), float>);
  static_assert(gives<decltype(pow(Exp<float>(), Exp<double>())), double>);
  static_assert(gives<decltype(abs(Exp<int16_t>())), int16_t>);
  static_assert(gives<decltype(popcount(Exp<uint64_t>())), int>);
  check(sqrt(Exp<int>(2)), std::sqrt(2.0));
}

TEST_CASE("the arms of cond meet as operands do") {
  const Exp<bool> no = false;
  static_assert(gives<decltype(cond(no, Exp<float>(), 0)), float>);
  static_assert(gives<decltype(cond(no, Exp<int>(), Index())), int64_t>);
  check(cond(no, 1, 2.5), 2.5);
}

TEST_CASE("compound assignment and increments rebind the variable") {
  Exp<int> x = 7;
  const Exp<int> original = x;
  x += 5;
  x -= 2;
  x *= 9;
  x /= 4;
  x %= 13;
  x <<= 3;
  x >>= 1;
  x |= 3;
  x &= 30;
  x ^= 9;
  check(x, 15);
  check(x++, 15);
  check(++x, 17);
  check(x--, 17);
  check(--x, 15);
  check(original, 7);
}

TEST_CASE("logical operators take any number as a truth value") {
  const auto a = use(Vector<int>{0, 0, 2, -1});
  const auto b = use(Vector<float>{-0.0F, 0.5F, 0, not_a_number<float>});
  check(a && b, {false, false, false, true});
  check(a || b, {false, true, true, true});
  check(!b, {true, false, true, false});
}

TEST_CASE("bools compare and combine") {
  const auto a = use(Vector<bool>{false, false, true, true});
  const auto b = use(Vector<bool>{false, true, false, true});
  check(a & b, {false, false, false, true});
  check(a | b, {false, true, true, true});
  check(a ^ b, {false, true, true, false});
  check(a == b, {true, false, false, true});
  check(a < b, {false, true, false, false});
  check(a >= b, {true, false, true, true});
  check(min(a, b), {false, false, false, true});
  check(max(a, b), {false, true, true, true});
}

TEST_CASE("every standard integer type is an element type") {
  check(Exp<char>('a') + 1, 'b');
  check(Exp<long long>(-1) * 3, -3);
  check(Exp<unsigned long long>(1) - 2, highest<unsigned long long>);
}

} // namespace
} // namespace weft::test
