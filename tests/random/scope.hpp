// Random scalar code.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>

#include "tests/random/draft.hpp"

namespace weft::test::random {

/// The body of one scalar function. Each term that it makes may be used again by later ones.
class Scope {
public:
  /// Outside every function.
  explicit Scope(Draft& draft) : draft_(&draft) {}
  /// Inside a function of `index`, which is called up to `calls` times.
  Scope(Draft& draft, const Exprs& index, std::int64_t calls);

  void offer(const Terms& terms);
  void offer_element(const Space& space, const AnyAcc& array);

  Expr value(Type type, int depth = 3);
  Exprs values(const Types& types, int depth = 3);
  Exp<bool> condition(int depth = 2);

  Exp<Half> half(int depth);
  Exp<std::complex<float>> complex(int depth);
  Exp<std::optional<int>> optional(int depth);

  /// In `[0, limit)`, or 0 if that is empty.
  Index below(const Index& limit, int depth = 1);
  /// Inside `array` unless it is empty, or the program risks an `IndexError`.
  Exprs index_into(const AnyAcc& array, int depth = 1);

private:
  /// A term that may fail, or never end, unless `is_safe` holds.
  struct Partial {
    Exp<bool> is_safe;
    Term term;
  };

  Term term(int depth);
  Term leaf();
  Term arithmetic(int depth);
  Term bitwise(int depth);
  Term floating(int depth);
  Term smooth(int depth);
  Term casts(int depth);
  Term through_casts(Term term);
  Term part_of_element(int depth);
  Term choice(int depth);
  Term guarded(int depth);
  Term counted_loop(int depth);
  Term open_loop(int depth);
  Term search(int depth);
  Term nested_reduction(int depth);
  /// Over `extent` elements, which is at most `bound`. It depends on `parameter`.
  Term reduction(const Index& parameter, const Index& extent, int bound, bool has_seed, int depth);

  Partial division(int depth);
  Partial division_by_argument(int depth);
  Partial read(int depth);
  Partial countdown(int depth);
  Term use_under(const Exp<bool>& guard, const Term& term, int depth);

  /// Code that runs more often than this gets no further loop, which keeps the interpreter quick.
  static constexpr std::int64_t most_calls = 20'000;

  /// For the body of a loop of up to `trips` trips.
  [[nodiscard]] Scope inner(const Terms& variables, std::int64_t trips) const;
  /// One term that needs each of `terms`.
  [[nodiscard]] Term mixed(const Terms& terms) const;

  Draft* draft_;
  Terms terms_;
  Exprs index_;
  std::int64_t calls_ = 1;
};

} // namespace weft::test::random
