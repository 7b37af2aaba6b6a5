// Tries f(f(a, b), c) against f(a, f(b, c)) on small numbers of both signs, and on numbers around
// each constant of the function. What the function reads from outside is made up too, as a plan
// serves any data.
//
// Floats are computed in `double`. Where the two sides differ, they are computed again with every
// rounding disturbed, and the difference counts only if it is far beyond what that does. A trial is
// void if it fails, overflows, or divides by zero even in an arm that is not chosen, since there a
// function such as the merging of two means is outside its domain.
//
// A function that orders its floats is also tried on NaN, which is neither less nor greater. It is
// enough that both sides then hold one.
//
// Nothing is known of an arm that no trial takes. So a function also fails if a comparison with one
// of the user's numbers has always gone the same way.
#include "dsl/src/transform/associativity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/operations.hpp"
#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {
namespace {

using detail::from_bits;
using detail::to_bits;

constexpr int most_trials = 600;
constexpr int fewest_valid_trials = 16;
constexpr std::int64_t most_steps = 1 << 21;
constexpr std::int64_t most_trips = 256;
constexpr int deepest_loop = 16;

Type computed_as(Type type) { return is_float(type) ? Type::F64 : type; }

bool is_users_number(const Expr& expr) {
  const auto* constant = expr->as<Constant>();
  return constant != nullptr && constant->role == Constant::Role::Slot &&
         std::isfinite(from_bits<double>(cast(Type::F64, expr->type(), constant->value)));
}

/// One leaf. A float is held as a `double`.
struct Number {
  Bits bits = 0;
  bool has_failed = false;
};
using Element = std::vector<Number>;

class Prober {
public:
  Prober(const Combiner& function, const FixedValue& value_of)
      : function_(function), value_of_(value_of), code_(order_of(function.result)) {
    if (orders_floats(function)) note(std::numeric_limits<double>::quiet_NaN());
  }

  bool passes(bool must_commute) {
    int valid = 0;
    for (trial_ = 0; trial_ != most_trials && steps_ < most_steps; ++trial_) {
      const Element a = any_element();
      const Element b = any_element();
      const Element c = any_element();
      const auto left_first = [&] { return call(call(a, b), c); };
      const std::optional<bool> associates = agree(left_first, [&] { return call(a, call(b, c)); });
      const std::optional<bool> commutes =
          must_commute ? agree([&] { return call(a, b); }, [&] { return call(b, a); }) : true;
      if (associates == false || commutes == false) return false;
      valid += associates && commutes ? 1 : 0;
    }
    const auto has_gone_both_ways = [](const auto& test) { return test.second == 0b11; };
    return valid >= fewest_valid_trials && std::ranges::all_of(outcomes_, has_gone_both_ways);
  }

private:
  using Code = std::vector<const Node*>;
  using Side = std::function<Element()>;

  /// The scalar nodes under `roots`, operands first, short of the bodies of loops.
  static Code order_of(const Exprs& roots) {
    return post_order(nodes_of(roots), [](const Node& node, const NodeVisitor& go_to) {
      if (const auto* loop = node.as<Loop>()) {
        for (const Expr& operand : joined({loop->first, loop->limit}, loop->initial))
          go_to(*operand);
        return;
      }
      for_each_operand(node, [&](const Node& operand) {
        if (!operand.is_array()) go_to(operand);
      });
    });
  }

  /// Nothing if the trial is void.
  std::optional<bool> agree(const Side& one, const Side& other) {
    is_void_ = false;
    const Element x = one();
    const Element y = other();
    if (is_void_ || (has_nan(x) && has_nan(y))) return std::nullopt;
    std::vector<std::pair<Element, Element>> disturbed;
    for (std::size_t leaf = 0; leaf != x.size(); ++leaf) {
      if (x[leaf].bits == y[leaf].bits) continue;
      for (is_disturbed_ = true; disturbed.size() != 2;) disturbed.emplace_back(one(), other());
      is_disturbed_ = false;
      const bool is_real = is_float(function_.result[leaf]->type());
      const auto distance = [&](const Element& p, const Element& q) -> double {
        if (!is_real) return p[leaf].bits != q[leaf].bits ? 1 : 0;
        const auto u = from_bits<double>(p[leaf].bits);
        const auto v = from_bits<double>(q[leaf].bits);
        if (u == v || (std::isnan(u) && std::isnan(v))) return 0;
        return std::isnan(u - v) ? HUGE_VAL : std::abs(u - v);
      };
      double noise = 0;
      for (const auto& [p, q] : disturbed) noise += distance(x, p) + distance(y, q);
      if (distance(x, y) > 256 * noise) return false;
    }
    return true;
  }

  [[nodiscard]] bool has_nan(const Element& element) const {
    for (std::size_t leaf = 0; leaf != element.size(); ++leaf)
      if (is_float(function_.result[leaf]->type()) &&
          std::isnan(from_bits<double>(element[leaf].bits)))
        return true;
    return false;
  }

  Element call(const Element& left, const Element& right) {
    for (std::size_t leaf = 0; leaf != left.size(); ++leaf) {
      bound_[function_.left[leaf].get()] = left[leaf];
      bound_[function_.right[leaf].get()] = right[leaf];
    }
    run(code_);
    Element result = values_of(function_.result);
    is_void_ |= std::ranges::any_of(result, &Number::has_failed);
    return result;
  }

  Element values_of(const Exprs& exprs) {
    Element values;
    for (const Expr& expr : exprs) values.push_back(values_[expr.get()]);
    return values;
  }

  void run(const Code& code) {
    steps_ += std::ssize(code);
    for (const Node* node : code) {
      const Number value =
          std::visit([&](const auto& form) { return this->value(*node, form); }, node->form);
      values_[node] = value;
    }
  }

  Number value(const Node& node, const Constant& /*form*/) {
    const std::optional<Bits> fixed = value_of_(node);
    if (!fixed) return made_up(node, {});
    const Bits bits = cast(computed_as(node.type()), node.type(), *fixed);
    note(from_bits<double>(cast(Type::F64, computed_as(node.type()), bits)));
    return {bits};
  }

  Number value(const Node& node, const Apply& form) {
    const Element operands = values_of(form.operands);
    if (form.op == Op::Select)
      return operands[0].has_failed ? operands[0] : operands[operands[0].bits != 0 ? 1 : 2];
    const Type from = form.operands.front()->type();
    const Type to = node.type();
    Operands bits{};
    std::ranges::transform(operands, bits.begin(), &Number::bits);
    Number result{0, std::ranges::any_of(operands, &Number::has_failed)};
    if (form.op == Op::Cast) {
      result.bits = cast(computed_as(to), computed_as(from), bits[0]);
    } else if (form.op == Op::BitCast) {
      result.bits = cast(computed_as(to), to, cast(from, computed_as(from), bits[0]));
    } else if ((form.op == Op::Div || form.op == Op::Rem) && !is_float(to) && bits[1] == 0) {
      is_void_ = true;
    } else {
      result.bits = operate(form.op, computed_as(from), bits);
    }
    if (is_comparison(form.op) && std::ranges::any_of(form.operands, is_users_number) &&
        node.is_nested)
      outcomes_[&node] |= 1U << result.bits;
    note_special_values(form, bits);
    if (!is_float(to)) return result;
    const auto real = from_bits<double>(result.bits);
    is_void_ |= form.op == Op::Div && from_bits<double>(bits[1]) == 0;
    const auto is_finite = [](Bits each) { return std::isfinite(from_bits<double>(each)); };
    result.has_failed |= !is_finite(result.bits) && std::ranges::all_of(bits, is_finite);
    if (is_disturbed_) result.bits = to_bits(real * (1 + 4e-15 * between(-1, 1)));
    return result;
  }

  /// A shift names a power of two, and a float that is compared with itself names NaN.
  void note_special_values(const Apply& form, const Operands& bits) {
    const Expr& last = form.operands.back();
    if (form.op == Op::Shr && !last->is_nested && bits[1] < 64)
      note(std::ldexp(1, static_cast<int>(bits[1])));
    if (is_comparison(form.op) && is_float(last->type()) && form.operands[0].get() == last.get())
      note(std::numeric_limits<double>::quiet_NaN());
  }

  void note(double constant) {
    if (noted_.insert(to_bits(constant)).second) constants_.push_back(constant);
  }

  Number value(const Node& /*node*/, const Require& form) {
    const Number holds = values_[form.holds.get()];
    return holds.has_failed || holds.bits == 0 ? Number{0, true} : values_[form.value.get()];
  }

  Number value(const Node& node, const Loop& form) {
    if (!bodies_.contains(&node)) bodies_[&node] = order_of(joined({form.test}, form.next));
    Element state = values_of(form.initial);
    const auto first = static_cast<std::int64_t>(values_[form.first.get()].bits);
    const auto limit = static_cast<std::int64_t>(values_[form.limit.get()].bits);
    bool has_failed = ++depth_ > deepest_loop;
    for (std::int64_t trips = 0; !has_failed && first + trips < limit; ++trips) {
      bound_[form.counter.get()] = {to_bits(first + trips)};
      for (std::size_t k = 0; k != state.size(); ++k) bound_[form.state[k].get()] = state[k];
      const bool was_void = is_void_;
      run(bodies_[&node]);
      if (values_[form.test.get()].bits == 0) {
        is_void_ = was_void; // That step was not taken.
        break;
      }
      state = values_of(form.next);
      has_failed = trips == most_trips || steps_ >= most_steps;
    }
    --depth_;
    states_[&node] = std::move(state);
    return {0, has_failed};
  }

  Number value(const Node& /*node*/, const Project& form) {
    const Number loop = values_[form.loop.get()];
    return loop.has_failed ? loop : states_[form.loop.get()][form.leaf];
  }

  /// Anything else is some function of the variables that it depends on.
  Number value(const Node& node, const auto& /*form*/) {
    if (const auto known = bound_.find(&node); known != bound_.end()) return known->second;
    Element arguments;
    for (const Node* variable : node.free)
      if (const auto known = bound_.find(variable); known != bound_.end())
        arguments.push_back(known->second);
    return made_up(node, arguments);
  }

  /// The same within a trial, for the same arguments.
  Number made_up(const Node& node, const Element& arguments) {
    Bits seed = names_.try_emplace(&node, names_.size()).first->second * most_trials + trial_;
    for (const Number& argument : arguments) seed = seed * 1'000'003 + argument.bits;
    const Bits mixed = (seed + 1) * 0x9e37'79b9'7f4a'7c15;
    return number_of(node.type(), small_numbers[(mixed >> 32) % small_numbers.size()]);
  }

  static Number number_of(Type type, double value) {
    if (type == Type::Bool) return {static_cast<Bits>(std::fmod(std::abs(value), 2) >= 1)};
    return {cast(computed_as(type), Type::F64,
                 to_bits(is_float(type) || is_signed_integer(type) ? value : std::abs(value)))};
  }

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }

  Element any_element() {
    Element element;
    for (const Expr& leaf : function_.left) {
      double value = small_numbers[random_() % small_numbers.size()];
      if (trial_ % 3 == 1) value = between(-4, 4) * (random_() % 4 == 0 ? 100 : 1);
      if (trial_ % 3 == 2 && !constants_.empty() && random_() % 2 == 0) {
        const double constant = constants_[random_() % constants_.size()];
        const std::array around{constant,       constant - 1,   constant + 1,
                                0.6 * constant, 1.5 * constant, -constant};
        value = around[random_() % around.size()];
      }
      element.push_back(
          number_of(leaf->type(), is_float(leaf->type()) || std::isfinite(value) ? value : 0));
    }
    return element;
  }

  static constexpr std::array small_numbers{0.0, 1.0, -1.0, 2.0, -2.0, 3.0, 5.5, -7.25};

  const Combiner& function_;
  const FixedValue& value_of_;
  Code code_;
  std::unordered_map<const Node*, Code> bodies_;
  std::unordered_map<const Node*, Number> bound_;
  std::unordered_map<const Node*, Number> values_;
  std::unordered_map<const Node*, Element> states_;
  std::unordered_map<const Node*, Bits> names_;
  std::unordered_set<Bits> noted_;
  std::unordered_map<const Node*, unsigned> outcomes_; ///< Of comparisons: a bit for each.
  std::vector<double> constants_;
  std::mt19937_64 random_; // NOLINT(cert-msc32-c,cert-msc51-cpp): the answer must repeat.
  std::int64_t steps_ = 0;
  int trial_ = 0;
  int depth_ = 0;
  bool is_void_ = false;
  bool is_disturbed_ = false;
};

} // namespace

bool seems_associative(const Combiner& function, bool must_commute, const FixedValue& value_of) {
  return Prober(function, value_of).passes(must_commute);
}

Program choose_bracketing(const Program& program, const FixedValue& value_of,
                          std::vector<Attribution>* in_order) {
  const auto is_undecided = [](const Node& node) {
    const auto* part = node.as<Part>();
    return part != nullptr && part->whole->as<IfAssociative>() != nullptr;
  };
  std::unordered_map<const Node*, bool> answers;
  std::unordered_map<const Node*, std::pair<ArrayExpr, const Node*>> ways_in_order;
  Program chosen = rewrite(program, is_undecided, [&](const Node& original, const Handle& copy) {
    const Node& whole = *std::get<Part>(original.form).whole;
    const auto& question = std::get<IfAssociative>(whole.form);
    if (!answers.contains(&whole))
      answers[&whole] = seems_associative(question.function, question.must_commute, value_of);
    const auto& part = std::get<Part>(copy->form);
    const auto& ways = std::get<IfAssociative>(part.whole->form);
    const ArrayExpr& way = (answers[&whole] ? ways.bracketed : ways.in_order)[part.number];
    if (!answers[&whole] && !is_undecided(*question.in_order.front()))
      ways_in_order[way.get()] = {way, &whole};
    return way;
  });
  // A question may stand in a way that another has dropped.
  std::unordered_set<const Node*> listed;
  for (const Node* node : chosen.nodes()) {
    if (in_order == nullptr || !ways_in_order.contains(node)) continue;
    const Node* question = ways_in_order.at(node).second;
    if (listed.insert(question).second) in_order->push_back(attribute(question->origin));
  }
  return chosen;
}

} // namespace weft::ir
