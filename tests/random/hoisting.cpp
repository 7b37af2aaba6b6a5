// Random nests of loops, reductions and conditions, whose parts each see only some of the indices
// around them. Many parts fail for some values, so work that is hoisted needlessly shows.
#include <optional>

#include "tests/random/dice.hpp"
#include "tests/random/seeds.hpp"
#include "tests/support/test.hpp"

namespace weft::test::random {
namespace {

using Numbers = Acc<Vector<int64_t>>;

/// Too many to count as short.
constexpr int width = 11;

class Nest {
public:
  Nest(Dice& dice, const Acc<Matrix<int64_t>>& table, std::vector<Index> variables)
      : dice_(&dice), table_(&table), terms_(std::move(variables)) {}

  /// It depends on a variable, as only then does a condition guard it.
  Index term(int depth) {
    if (depth == 0) return dice_->pick(terms_);
    if (terms_.size() > 1 && dice_->one_in(3)) return narrowed().term(depth);
    return terms_.emplace_back(made(depth - 1));
  }

private:
  [[nodiscard]] Nest narrowed() const {
    Nest nest(*dice_, *table_, {dice_->pick(terms_)});
    if (dice_->one_in(2)) nest.terms_.push_back(dice_->pick(terms_));
    return nest;
  }

  [[nodiscard]] Nest with(const std::vector<Index>& variables) const {
    Nest nest = *this;
    nest.terms_.insert(nest.terms_.end(), variables.begin(), variables.end());
    return nest;
  }

  Index below(int limit, int depth) { return floor_mod(term(depth), limit); }
  /// Now and then it may be outside.
  Index position(int limit) { return below(dice_->one_in(12) ? limit + 1 : limit, 0); }
  Exp<bool> condition(int depth) { return below(dice_->pick({2, 3, 13}), depth) == 1; }
  Index count() { return dice_->one_in(3) ? below(4, 0) : Index(dice_->pick({2, width})); }

  Index made(int depth) {
    const Index first = term(dice_->one_in(3) ? depth : 0);
    switch (dice_->below(10)) {
      case 0: return first * 3 + term(depth);
      case 1: return dice_->one_in(2) ? first + 1000 / below(13, depth) : first;
      case 2:
      case 3: {
        const Exp<bool> holds = condition(dice_->one_in(3) ? depth : 0);
        return cond(holds, term(depth), first);
      }
      case 4: return counted_loop(first, depth);
      case 5: return open_loop(first, depth);
      case 6: return first + element(depth);
      case 7: return pair_loop(first, depth);
      default: return first + the(sum(row(depth)));
    }
  }

  Index counted_loop(const Index& initial, int depth) {
    const Index first = dice_->pick({0, 0, -1});
    const auto step = [&](const Index& k, const Index& state) {
      return state + with({k, state}).term(depth);
    };
    return for_loop(first, count(), step, initial);
  }

  Index open_loop(const Index& initial, int depth) {
    const auto goes_on = [&](const auto& state) {
      const auto [fuel, total] = state;
      return fuel > 0 && !with({total}).condition(dice_->one_in(2) ? depth : 0);
    };
    const auto step = [&](const auto& state) {
      const auto [fuel, total] = state;
      return std::tuple{fuel - 1, total + with({total}).term(depth)};
    };
    return get<1>(while_loop(goes_on, step, std::tuple{below(5, 0), initial}));
  }

  /// One condition guards both leaves, which share two pieces of work that no step changes.
  Index pair_loop(const Index& initial, int depth) {
    const Index one = the(sum(narrowed().row(depth / 2)));
    const Index other = the(sum(narrowed().row(depth / 2)));
    const auto step = [&](const auto& state) {
      const auto [x, y] = state;
      Nest inner(*dice_, *table_, {x, y, x + one + other, 1000 / other + y});
      const auto leaf = [&](const Index& old) {
        const Exp<bool> holds = inner.condition(0);
        return dice_->one_in(3) ? old + one : cond(holds, inner.term(depth / 2), old);
      };
      return cond(floor_mod(x, 3) != 1, std::tuple{leaf(x), leaf(y)}, state);
    };
    const auto [x, y] = iterate(count(), step, std::tuple{initial, term(0)});
    return x + y;
  }

  Numbers row(int depth) {
    const Numbers whole = slice(*table_, position(width), all);
    const auto changed = [&](const Index& k, const Index& x) {
      return x + with({k, x}).term(depth);
    };
    return imap(changed, dice_->one_in(4) ? take(below(3, 0), whole) : whole);
  }

  Index element(int depth) {
    if (dice_->one_in(2)) {
      const Numbers numbers = row(depth);
      return numbers(position(2));
    }
    const Index shift = term(0);
    const auto changed = [&](const Index& i, const Index& k, const Index& x) {
      return x + shift + with({i, k}).term(depth);
    };
    const Numbers totals = sum(imap(changed, *table_));
    return totals(position(width));
  }

  Dice* dice_;
  const Acc<Matrix<int64_t>>* table_;
  std::vector<Index> terms_;
};

Numbers program_for(std::uint64_t seed) {
  Dice dice(seed);
  const Acc<Matrix<int64_t>> table =
      use(Matrix<int64_t>({width, width}, tabulate<int64_t>(width * width, [](int64_t k) {
                                            return k * k % 17;
                                          }).to_vector()));
  const int rows = dice.pick({0, 1, 3, 3, 5, 5});
  const int columns = dice.pick({0, 1, 1, 2, 2, 4, 4});
  const int depth = dice.between(3, 4);
  const auto f = [&](const Index& i, const Index& j) {
    Nest nest(dice, table, {i, j});
    const Index first = nest.term(depth);
    return first + nest.term(depth);
  };
  switch (dice.below(5)) {
    case 0: return generate(shape(rows), [&](const Index& i) { return f(i, i + 1); });
    case 1: return sum(generate(shape(rows, columns), f));
    case 2: {
      const auto bin = [&](const Index& i, const Index& j) { return floor_mod(f(i, j), 7); };
      return permute(std::plus{}, fill(shape(7), int64_t{0}), bin,
                     iota<int64_t>(shape(rows, columns)));
    }
    default: return flatten(generate(shape(rows, columns), f));
  }
}

std::optional<Vector<int64_t>> outcome(const Backend& backend, const Numbers& program) {
  try {
    return run(backend, program);
  } catch (const IndexError&) {
    return std::nullopt;
  } catch (const ShapeError&) {
    return std::nullopt;
  } catch (const ArithmeticError&) {
    return std::nullopt;
  }
}

TEST_CASE("random nests give the interpreter's values, and fail only if it does") {
  for_each_seed(40, [](std::uint64_t seed) {
    const Numbers program = program_for(seed);
    const auto expected = outcome(interpreter(), program);
    on_each_backend([&](const Backend& backend) {
      const auto found = outcome(backend, program);
      REQUIRE(found.has_value() == expected.has_value());
      if (found && expected) check_same(*found, *expected);
    });
  });
}

} // namespace
} // namespace weft::test::random
