// Random functions of a row, with failing work in arms and loops that no row enters. Those share
// other work, and extents, with the ones that rows do enter. The settings are those of
// programs.cpp.
#include "tests/random/dice.hpp"
#include "tests/random/seeds.hpp"
#include "tests/support/test.hpp"

namespace weft::test::random {
namespace {

using Row = Acc<Vector<int>>;
using Total = Acc<Scalar<int>>;

/// A number that the host does not know.
Index given(int64_t value) { return the(use(Scalar<int64_t>(value))); }

enum class Place : bool { Entered, Unentered };

class Builder {
public:
  Builder(Dice& dice, std::vector<Index> rows)
      : dice_(&dice), rows_(std::move(rows)), shared_{sum(ones())} {}

  Total total(int depth, Place place) {
    if (depth == 0 && (place == Place::Entered || dice_->one_in(2))) return sound();
    if (depth == 0) {
      if (failing_.empty() || dice_->one_in(2)) failing_.push_back(failing());
      return dice_->pick_recent(failing_);
    }
    Total made = dice_->one_in(3) ? pair(depth - 1, place) : control(depth - 1, place);
    if (place == Place::Entered) shared_.push_back(made);
    return made;
  }

  Total pair(int depth, Place place) {
    const Total first = total(depth, place);
    const Total second = total(dice_->between(0, depth), place);
    return dice_->one_in(2) ? first + second : second + first;
  }

private:
  Index row() { return dice_->pick(rows_); }
  Row ones() { return compute(fill(shape(row()), 1)); }
  Total area(const Index& width) { return sum_all(compute(fill(shape(row(), width), 1))); }

  Total sound() {
    switch (dice_->below(5)) {
      case 0: return unit(1);
      case 1: return maximum(scanl1(std::plus{}, ones()));
      case 2: return area(cast<int64_t>(the(dice_->pick_recent(shared_))) & 3);
      default: return dice_->pick(shared_);
    }
  }

  Total failing() {
    const Row table = use(Vector<int>{1});
    Total invariant = sum(gather(use(Vector<int>{7}), table));
    switch (dice_->below(4)) {
      case 0: return invariant;
      case 1: return sum(gather(compute(fill(shape(2), row())), table));
      case 2: return area(given(-1));
      default: return area(cast<int64_t>(the(invariant)));
    }
  }

  /// Zero in every row.
  Index nothing() { return dice_->one_in(2) ? given(0) : row() / 9; }

  Exp<bool> any_condition(Place place) {
    return dice_->one_in(3) ? row() > 2 : the(total(0, place)) % 3 != 0;
  }

  Total control(int depth, Place place) {
    return dice_->one_in(4) ? loop(depth, place) : branch(depth, place);
  }

  Total branch(int depth, Place place) {
    const bool is_unentered = dice_->one_in(2);
    const Exp<bool> condition = is_unentered ? nothing() > 0 : any_condition(place);
    const Total if_true = total(depth, is_unentered ? Place::Unentered : place);
    return acond(condition, if_true, dice_->one_in(2) ? unit(0) : total(0, place));
  }

  Total loop(int depth, Place place) {
    const bool is_unentered = dice_->one_in(2);
    const Index count = is_unentered ? nothing() : dice_->pick({Index(2), row()});
    const auto step = [&](const Index& k, const Total& state) -> Total {
      Builder inner = *this;
      inner.shared_.push_back(dice_->one_in(2) ? state : area(k));
      return inner.total(depth, is_unentered ? Place::Unentered : place) % 100;
    };
    return afor(0, count, step, total(0, place));
  }

  Dice* dice_;
  std::vector<Index> rows_;   ///< From 2 to 6, and of either `vmap`.
  std::vector<Total> shared_; ///< None fails.
  std::vector<Total> failing_;
};

TEST_CASE("random guards keep work from failing, whatever it shares") {
  for_each_seed(10, [](std::uint64_t seed) {
    Dice dice(seed);
    const auto total = [&](std::vector<Index> rows) {
      return Builder(dice, std::move(rows)).pair(dice.between(3, 4), Place::Entered);
    };
    const auto of_row = [&](const Index& i) { return total({i}); };
    const auto of_rows = [&](const Index& i) {
      return sum(vmap([&](const Index& j) { return total({i, j, i + j}); }, Vector<int64_t>{2, 3}));
    };
    const Vector<int64_t> rows{2, 3};
    check_against_interpreter(seed % 4 == 0 ? vmap(of_rows, rows) : vmap(of_row, rows));
  });
}

} // namespace
} // namespace weft::test::random
