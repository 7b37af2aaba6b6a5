// `Half` on the host: IEEE 754's 16-bit floating-point type.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace weft {

/// Converts from any number, to the nearest and ties to even, and exactly to `float`.
class Half {
public:
  constexpr Half() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Half(T value) : bits_(nearest(static_cast<double>(value))) {}

  static constexpr Half from_bits(std::uint16_t bits) { return std::bit_cast<Half>(bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

  constexpr operator float() const {
    const std::uint32_t magnitude = bits_ & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    const float value = magnitude < 0x400
                            ? static_cast<float>(magnitude) * 0x1p-24F
                            : std::bit_cast<float>((magnitude << 13) + (rebias << 23));
    return magnitude == bits_ ? value : -value;
  }

  constexpr Half operator-() const { return from_bits(bits_ ^ 0x8000U); }

  // Two `Half`s give a `Half`. With any other number, a `Half` counts as a `float`.
  // clang-format off
  template <std::same_as<Half> H> friend constexpr Half operator+(H a, H b) { return a += b; }
  template <std::same_as<Half> H> friend constexpr Half operator-(H a, H b) { return a -= b; }
  template <std::same_as<Half> H> friend constexpr Half operator*(H a, H b) { return a *= b; }
  template <std::same_as<Half> H> friend constexpr Half operator/(H a, H b) { return a /= b; }
  // clang-format on
  constexpr Half& operator+=(double other) { return *this = static_cast<double>(*this) + other; }
  constexpr Half& operator-=(double other) { return *this = static_cast<double>(*this) - other; }
  constexpr Half& operator*=(double other) { return *this = static_cast<double>(*this) * other; }
  constexpr Half& operator/=(double other) { return *this = static_cast<double>(*this) / other; }

private:
  static constexpr std::uint16_t nearest(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto sign = static_cast<std::uint16_t>(bits >> 63 << 15);
    const auto exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
    const std::uint64_t fraction = bits << 12 >> 12;
    if (exponent == 1024 && fraction != 0) return 0x7e00;
    if (exponent > 15) return sign | 0x7c00;
    if (exponent < -25) return sign;

    // The leading one, and a carry from rounding, each add one to the exponent's field.
    const bool is_normal = exponent >= -14;
    const int dropped = is_normal ? 42 : 28 - exponent;
    const std::uint64_t significand = fraction | 1ULL << 52;
    const std::uint64_t nudge = (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1);
    const auto kept = static_cast<int>((significand + nudge) >> dropped);
    return sign | static_cast<std::uint16_t>((is_normal ? (exponent + 14) << 10 : 0) + kept);
  }

  std::uint16_t bits_ = 0;
};

} // namespace weft

// NOLINTBEGIN(readability-identifier-naming): the standard's names.
template <>
struct std::numeric_limits<weft::Half> : std::numeric_limits<float> {
  static constexpr int digits = 11;
  static constexpr int digits10 = 3;
  static constexpr int max_digits10 = 5;
  static constexpr int min_exponent = -13;
  static constexpr int min_exponent10 = -4;
  static constexpr int max_exponent = 16;
  static constexpr int max_exponent10 = 4;

  static constexpr weft::Half min() { return 0x1p-14; }
  static constexpr weft::Half max() { return 65504; }
  static constexpr weft::Half lowest() { return -65504; }
  static constexpr weft::Half epsilon() { return 0x1p-10; }
  static constexpr weft::Half round_error() { return 0.5; }
  static constexpr weft::Half denorm_min() { return 0x1p-24; }
  static constexpr weft::Half infinity() { return weft::Half::from_bits(0x7c00); }
  static constexpr weft::Half quiet_NaN() { return weft::Half::from_bits(0x7e00); }
  static constexpr weft::Half signaling_NaN() { return weft::Half::from_bits(0x7d00); }
};
// NOLINTEND(readability-identifier-naming)
