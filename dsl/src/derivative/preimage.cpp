// Each axis of a read is an equation, and those with the fewest unknown indices are solved first.
// The access analysis says what kind an equation is:
//
//   s i + b           i = (j - b) / s, if that divides
//   s i + k           for each k that leaves a multiple of s
//   e / c             for each of the c values of e
//   e mod n           for each lap
//   clamped, mirrored the one in the interior, and each that lies beyond a border
//
// An equation with no unknown is a condition. An index that no equation has is a candidate itself.
#include "dsl/src/derivative/preimage.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/ir/access.hpp"
#include "dsl/src/ir/operations.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// This many candidates are tried for every element, which keeps the loop even.
constexpr std::int64_t few_candidates = 8;

/// In `[0, divisor)`, for a divisor that is positive.
Expr modulo(const Expr& a, const Expr& divisor) {
  const Expr rest = divided(Op::Rem, a, divisor);
  return pick(rest < 0, rest + divisor, rest);
}

Expr quotient_up(const Expr& count, const Expr& divisor) {
  return pick(count > 0, divided(Op::Div, count - 1, divisor) + 1, 0);
}

const Apply* applies_checked(const Expr& expr, Op op) {
  const auto* form = without_checks(expr)->as<Apply>();
  return form != nullptr && form->op == op ? form : nullptr;
}

class Solver {
public:
  Solver(Setting& setting, const Space& domain, Sliding sliding)
      : setting_(setting), domain_(domain), sliding_(sliding), is_inside_(domain.index.size()) {
    found_.point.resize(domain.index.size());
  }

  std::optional<Preimage> solve(const Exprs& index, const Space& target) && {
    for (std::size_t axis = 0; axis != index.size(); ++axis)
      pending_.push_back({index[axis], target.index[axis], target.extents[axis]});
    join_digits();
    while (!pending_.empty()) {
      std::ranges::stable_sort(
          pending_, {}, [&](const Equation& each) { return unknowns_in(each.value).size(); });
      std::size_t next = 0;
      while (next != pending_.size() && !solve(Equation(pending_[next]))) ++next;
      if (next == pending_.size()) return std::nullopt;
      pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(next));
    }
    for (std::size_t axis = 0; axis != domain_.index.size(); ++axis) {
      if (!is_solved(axis) && !try_each(axis)) return std::nullopt;
      const Expr& own = domain_.index[axis];
      if (!is_inside_[axis])
        found_.conditions.push_back({in_bounds(own, domain_.extents[axis]), own});
    }
    for (const Expr& check : checks_)
      found_.conditions.push_back({check, {}, setting_.can_fail(check)});
    if (border_count_ == found_.candidates.index.size() && border_count_ != 0) add_interior();
    return std::move(found_);
  }

private:
  struct Equation {
    Expr value;
    Expr wanted;
    Expr limit; ///< If it is set, `wanted` is known to be in `[0, limit)`.
  };

  struct Summand {
    std::size_t axis;
    Expr stride;
  };
  struct Line {
    Expr offset;
    std::vector<Summand> summands;
  };

  /// An axis with borders, that is no shorter than the array's.
  struct Shift {
    std::size_t axis;
    Expr point; ///< In the interior.
  };

  [[nodiscard]] bool is_solved(std::size_t axis) const {
    return found_.point[axis].get() != nullptr;
  }
  [[nodiscard]] bool is_even(std::size_t axis) const {
    return !depends_on_any(*domain_.extents[axis], domain_.index);
  }
  [[nodiscard]] Exprs unknowns_in(const Expr& value) const {
    Exprs unknowns;
    for (std::size_t axis = 0; axis != domain_.index.size(); ++axis)
      if (!is_solved(axis) && depends_on(*value, *domain_.index[axis]))
        unknowns.push_back(domain_.index[axis]);
    return unknowns;
  }
  bool is_fixed(const Expr& value) { return !depends_on_any(*value, domain_.index); }

  bool is_few(const Expr& count) {
    return setting_.integer(count).value_or(INT64_MAX) <= few_candidates;
  }
  Expr candidate(const Expr& count, const Expr& needed = {}) {
    found_.candidates = joined(found_.candidates, space_over({count}));
    found_.needed.push_back(is_zero(needed) || is_few(count) ? count : needed);
    return found_.candidates.index.back();
  }
  bool try_each(std::size_t axis) {
    if (!is_even(axis)) return false;
    found_.point[axis] = candidate(domain_.extents[axis]);
    return is_inside_[axis] = true;
  }

  /// A later border may depend on an earlier one's candidate, which is the first in the interior.
  /// Each has brought two conditions, so their count tells whether there are others.
  void add_interior() {
    const Exprs& numbers = found_.candidates.index;
    found_.is_interior =
        apply(Op::Shortcut, substitute({is_interior_}, numbers, zeros(types_of(numbers))).front());
    if (shifts_.size() != border_count_ || found_.conditions.size() != 2 * border_count_) return;
    Exprs point = found_.point;
    for (const auto& [axis, shifted] : shifts_) {
      const Expr& length = domain_.extents[axis];
      point[axis] =
          apply(Op::Clamped, shifted, length,
                pick(found_.is_interior, shifted, least(greatest(shifted, 0), length - 1)));
    }
    const auto is_tried = [&](const Expr& each) { return depends_on_any(*each, numbers); };
    if (std::ranges::none_of(point, is_tried)) found_.interior_point = std::move(point);
  }

  /// All the digits of one position, as in `reshape`, are one equation.
  void join_digits() {
    const auto* first = pending_.empty() ? nullptr : pending_.front().value->as<Unravel>();
    if (first == nullptr || first->extents.size() != pending_.size()) return;
    Exprs digits;
    Exprs limits;
    for (const auto& [value, wanted, limit] : pending_) {
      const auto* digit = value->as<Unravel>();
      if (digit == nullptr || digit->position.get() != first->position.get() ||
          digit->axis != std::ssize(digits) || !setting_.are_equal(digit->extents, first->extents))
        return;
      digits.push_back(wanted);
      limits.push_back(limit);
    }
    if (setting_.are_equal(limits, first->extents))
      pending_ = {{first->position, ravel(digits, limits), product_of(limits)}};
  }

  /// If it is affine in the indices, and only then is it safe to evaluate anywhere.
  std::optional<Line> line_of(const Expr& checked) {
    const Expr value = setting_.unchecked(checked);
    AccessAnalysis analyse([&](Term term) -> Formula {
      const Expr part(reinterpret_cast<const Node*>(term)); // NOLINT(performance-no-int-to-ptr)
      if (!is_fixed(part)) return formula_in_ir(term);
      const auto number = part->type() == Type::I64 ? setting_.integer(part) : std::nullopt;
      return {.kind = number ? Formula::Kind::Number : Formula::Kind::Invariant,
              .number = number.value_or(0)};
    });
    const AxisAccess& access = analyse(ReadAnalysis::term_of(value));
    if (access.kind != AxisAccess::Kind::Affine) return std::nullopt;

    Exprs origin = zeros(types_of(domain_.index));
    const auto at = [&](const Exprs& point) {
      return substitute({value}, domain_.index, point).front();
    };
    Line line;
    Exprs known = origin;
    for (std::size_t axis = 0; axis != origin.size(); ++axis) {
      const auto own = std::ranges::find(
          access.summands, ReadAnalysis::term_of(domain_.index[axis]), &AxisAccess::Summand::index);
      if (own == access.summands.end()) continue;
      if (is_solved(axis)) {
        known[axis] = found_.point[axis];
        continue;
      }
      line.summands.push_back(
          {axis, own->stride ? index_literal(*own->stride)
                             : at(with_axis(origin, static_cast<int>(axis), index_literal(1))) -
                                   at(origin)});
    }
    const bool is_number = access.offset && line.summands.size() == access.summands.size();
    line.offset = is_number ? index_literal(*access.offset) : at(known);
    return line;
  }

  /// If it is one index plus an offset.
  std::optional<Line> shift_of(const Expr& value) {
    std::optional<Line> line = line_of(value);
    const bool is_shift = line && line->summands.size() == 1 &&
                          setting_.integer(line->summands[0].stride) == 1 &&
                          is_even(line->summands[0].axis);
    return is_shift ? line : std::nullopt;
  }

  /// It changes nothing if it fails.
  bool solve(const Equation& equation) {
    const auto& [value, wanted, limit] = equation;
    if (unknowns_in(value).empty()) {
      checks_.push_back(value == wanted);
      found_.is_sparse = true;
      return true;
    }
    const Node& node = *without_checks(value);
    if (const auto* position = node.as<Ravel>()) return solve_ravel(*position, equation);
    if (const auto line = line_of(value)) return solve_line(*line, equation);
    const auto* form = node.as<Apply>();
    if (form == nullptr || form->operands.size() < 2) return false;
    const Expr& first = form->operands[0];
    const Expr& second = form->operands[1];
    if (form->op == Op::Min || form->op == Op::Max) return solve_clamp(equation);
    if (form->op == Op::Add && is_fixed(first))
      return solve({second, wanted - setting_.unchecked(first), {}});
    if (!is_fixed(second) || second->type() != Type::I64) return false;
    const Expr bound = setting_.unchecked(second);
    switch (form->op) {
      case Op::Add: return solve({first, wanted - bound, {}});
      case Op::Sub: return solve({first, wanted + bound, {}});
      case Op::Div: return solve_quotient(first, bound, equation);
      case Op::Shr:
        return setting_.integer(bound).value_or(64) < 32 &&
               solve_quotient(first, index_literal(1) << bound, equation);
      case Op::Rem:
      case Op::Wrapped: return solve_wrap(first, bound, equation);
      case Op::Clamped:
      case Op::Mirrored: return solve_borders(first, index_literal(0), bound - 1, equation);
      default: return false;
    }
  }

  bool solve_ravel(const Ravel& position, const Equation& equation) {
    if (!std::ranges::all_of(position.extents, [&](const Expr& each) { return is_fixed(each); }))
      return false;
    Exprs extents = position.extents;
    for (Expr& extent : extents)
      if (std::ranges::count(domain_.extents, extent.get(), &Handle::get) == 0)
        extent = setting_.unchecked(extent);
    const Expr size = product_of(extents);
    if (equation.limit.get() == nullptr || !setting_.is_at_most(equation.limit, size))
      found_.conditions.push_back({in_bounds(equation.wanted, size), {}});
    const Exprs digits = unravel(equation.wanted, extents);
    for (std::size_t k = 0; k != digits.size(); ++k)
      pending_.push_back({position.index[k], digits[k], extents[k]});
    return true;
  }

  bool solve_line(const Line& line, const Equation& equation) {
    const std::optional<std::int64_t> offset = setting_.integer(line.offset);
    const Expr rest = offset == 0 ? equation.wanted : equation.wanted - line.offset;
    if (line.summands.size() == 2) {
      const bool is_later = sliding_ == Sliding::Later;
      return solve_sum(line.summands[is_later ? 0 : 1], line.summands[is_later ? 1 : 0], rest);
    }
    if (line.summands.size() != 1) return false;
    const auto& [axis, stride] = line.summands.front();
    if (!solve_multiple(line.summands.front(), rest, false)) return false;
    is_inside_[axis] = offset == 0 && setting_.integer(stride) == 1 &&
                       equation.limit.get() != nullptr && is_even(axis) &&
                       setting_.is_at_most(equation.limit, domain_.extents[axis]);
    found_.is_sparse |= !offset;
    return true;
  }

  /// With a stride of zero, every index gives the same.
  bool solve_multiple(const Summand& own, const Expr& wanted, bool has_stride) {
    const auto& [axis, stride] = own;
    const std::optional<std::int64_t> known = setting_.integer(stride);
    if (known == 1 || known == -1) {
      found_.point[axis] = known == 1 ? wanted : -wanted;
      return true;
    }
    has_stride |= known.value_or(0) != 0;
    if (!has_stride && !is_even(axis)) return false;
    const Expr quotient = divided(Op::Div, wanted, pick(stride == 0, index_literal(1), stride));
    found_.point[axis] =
        has_stride
            ? quotient
            : pick(stride == 0, candidate(pick(stride == 0, domain_.extents[axis], 1)), quotient);
    found_.conditions.push_back({domain_.index[axis] * stride == wanted, domain_.index[axis]});
    return true;
  }

  bool solve_sum(const Summand& solved, const Summand& slid, const Expr& wanted) {
    if (!is_even(slid.axis) || !is_even(solved.axis)) return false;
    const Expr& length = domain_.extents[slid.axis];
    const std::optional<std::int64_t> step = setting_.integer(solved.stride);
    bool is_digit = false;
    if (setting_.integer(slid.stride) != 1 || step == 1 || step == -1) {
      try_each(slid.axis);
    } else {
      const Expr period = greatest(apply(Op::Abs, solved.stride), 1);
      is_digit = setting_.is_at_most(length, solved.stride);
      found_.is_strided |= step && !is_digit;
      const Expr first = modulo(wanted, period);
      found_.point[slid.axis] =
          is_digit ? first : first + candidate(quotient_up(length, period)) * period;
    }
    found_.is_window |= !is_digit;
    return solve_multiple(solved, wanted - found_.point[slid.axis] * slid.stride, is_digit);
  }

  bool solve_quotient(const Expr& dividend, const Expr& divisor, const Equation& equation) {
    const std::optional<Line> line = shift_of(dividend);
    // Negative dividends round the other way.
    if (!line || setting_.integer(line->offset).value_or(-1) < 0) return false;
    const std::size_t axis = line->summands.front().axis;
    const Expr& length = domain_.extents[axis];
    const Expr size = greatest(apply(Op::Abs, divisor), 0);
    const auto known = setting_.integer(size);
    const Expr first = equation.wanted * divisor - line->offset;
    if (known && is_few(size)) {
      found_.point[axis] = first + candidate(index_literal(*known));
    } else {
      const Expr start = greatest(first, 0);
      const Expr count = least(size, length);
      found_.point[axis] =
          start + candidate(count, pick((start < length) & (start - first < size), count, 0));
    }
    checks_.push_back(setting_.unchecked(equation.value) == equation.wanted);
    return true;
  }

  bool solve_wrap(const Expr& moved, const Expr& bound, const Equation& equation) {
    const std::optional<Line> line = shift_of(moved);
    if (!line) return false;
    const std::size_t axis = line->summands.front().axis;
    const Expr& length = domain_.extents[axis];
    const Expr period = greatest(apply(Op::Abs, bound), 1);
    const Expr back = equation.wanted - modulo(line->offset, period);
    const bool is_onto =
        equation.limit.get() != nullptr && setting_.are_equal(equation.limit, bound);
    const Expr first = is_onto
                           ? apply(Op::Wrapped, back, period, pick(back < 0, back + period, back))
                           : modulo(back, period);
    const Expr laps = quotient_up(length, period);
    const Expr needed = is_onto ? laps : pick(apply(Op::Abs, equation.wanted) < period, laps, 0);
    found_.point[axis] =
        setting_.is_at_most(length, bound) ? first : first + candidate(laps, needed) * period;
    if (!is_onto) checks_.push_back(setting_.unchecked(equation.value) == equation.wanted);
    is_inside_[axis] = is_onto && setting_.are_equal(length, bound);
    return true;
  }

  bool solve_clamp(const Equation& equation) {
    Expr inner = equation.value;
    Expr low;
    Expr high;
    for (const Op op : {Op::Min, Op::Max, Op::Min}) {
      const Apply* form = applies_checked(inner, op);
      Expr& bound = op == Op::Min ? high : low;
      if (form == nullptr || bound.get() != nullptr) continue;
      const std::size_t fixed = is_fixed(form->operands[0]) ? 0 : 1;
      if (!is_fixed(form->operands[fixed])) return false;
      bound = setting_.unchecked(form->operands[fixed]);
      inner = form->operands[1 - fixed];
    }
    return solve_borders(inner, low, high, equation);
  }

  /// `moved` is left as it is between `low` and `high`, either of which may be null.
  bool solve_borders(const Expr& moved, const Expr& low, const Expr& high,
                     const Equation& equation) {
    const std::optional<Line> line = shift_of(moved);
    if (!line) return false;
    const std::size_t axis = line->summands.front().axis;
    const Expr& length = domain_.extents[axis];
    const Expr& offset = line->offset;
    const auto at_least_zero = [&](const Expr& count) {
      const auto known = setting_.integer(count);
      return known && is_few(count) ? index_literal(std::max<std::int64_t>(*known, 0))
                                    : least(greatest(count, 0), length);
    };
    // How many indices may lie beyond each border.
    const Expr before = low.get() != nullptr ? at_least_zero(low - offset) : index_literal(0);
    Expr after = index_literal(0);
    if (high.get() != nullptr) {
      const Apply* last = applies_checked(high, Op::Sub);
      const bool fits = last != nullptr && setting_.integer(last->operands[1]) == 1 &&
                        setting_.is_at_most(length, last->operands[0]);
      after = at_least_zero(fits ? offset : offset + length - 1 - high);
    }
    const auto known = setting_.integer(before + after);
    const Expr count = known ? index_literal(*known + 1) : before + after + 1;
    // A clamp moves them to the border itself, and a mirror as far inside as they were beyond it.
    const bool is_mirror = applies_checked(equation.value, Op::Mirrored) != nullptr;
    Expr is_near = literal(Type::Bool, 0);
    if (low.get() != nullptr)
      is_near =
          is_near | (is_mirror ? equation.wanted <= low + (low - offset) : equation.wanted == low);
    if (high.get() != nullptr)
      is_near = is_near | (is_mirror ? equation.wanted >= high - (offset + length - 1 - high)
                                     : equation.wanted == high);
    const Expr number = candidate(count, pick(is_near, count, 1));
    found_.point[axis] = pick(number == 0, equation.wanted - offset,
                              pick(number <= before, number - 1, length - (number - before)));

    const Expr own = domain_.index[axis] + offset;
    const Expr is_before = low.get() != nullptr ? own < low : literal(Type::Bool, 0);
    const Expr is_after =
        high.get() != nullptr ? (own > high) & !is_before : literal(Type::Bool, 0);
    checks_.push_back(
        pick(number == 0, !(is_before | is_after),
             pick(number <= before, is_before, is_after) & (equation.value == equation.wanted)));

    Expr is_interior = in_bounds(equation.wanted - offset, length);
    if (low.get() != nullptr) is_interior = is_interior & (equation.wanted > low + before);
    if (high.get() != nullptr) is_interior = is_interior & (equation.wanted < high - after);
    is_interior_ = border_count_++ == 0 ? is_interior : is_interior_ & is_interior;
    if (equation.limit.get() != nullptr && setting_.is_at_most(equation.limit, length))
      shifts_.push_back({axis, equation.wanted - offset});
    return true;
  }

  Setting& setting_;
  const Space& domain_;
  Sliding sliding_;
  std::vector<Equation> pending_;
  Mask is_inside_;
  Exprs checks_; ///< The conditions that need the point to be inside the domain.
  Expr is_interior_;
  std::size_t border_count_ = 0;
  std::vector<Shift> shifts_;
  Preimage found_;
};

} // namespace

std::optional<Preimage> find_preimage(Setting& setting, const Space& domain, const Exprs& index,
                                      const Space& target, Sliding sliding) {
  return Solver(setting, domain, sliding).solve(index, target);
}

} // namespace weft::ir
