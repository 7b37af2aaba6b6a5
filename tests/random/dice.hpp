#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace weft::test::random {

/// Choices that a seed fixes on every platform, which the standard distributions do not. C++ leaves
/// the order of a call's arguments open, so at most one of them may throw the dice.
class Dice {
public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  int below(std::size_t limit) { return static_cast<int>(bits() % limit); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class Choices>
  auto pick(const Choices& choices) {
    return choices[below(std::size(choices))];
  }

  /// Prefers the last few, so that what is built from them grows deep.
  template <class Choices>
  auto pick_recent(const Choices& choices) {
    std::size_t position = choices.size() - 1;
    if (one_in(4)) return pick(choices);
    while (position != 0 && one_in(2)) --position;
    return choices[position];
  }

private:
  std::mt19937_64 engine_;
};

} // namespace weft::test::random
