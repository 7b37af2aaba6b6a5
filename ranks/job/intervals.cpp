#include "ranks/job/intervals.hpp"

#include <bit>
#include <limits>

namespace weft::ranks {
namespace {

using ir::Op;
__extension__ using Wide = __int128;

constexpr std::size_t most_intervals = 4;

/// Collects intervals. One that does not fit the type has wrapped, and may then be anything.
class Collector {
public:
  explicit Collector(Type type) : type_(type), all_(any_value(type).front()) {}

  void add(Wide low, Wide high) {
    if (low > high) return;
    const bool fits = low >= (type_ == Type::U64 ? 0 : all_.low) && high <= all_.high;
    found_.push_back(
        fits ? Interval{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)} : all_);
  }
  void add_all() { found_.push_back(all_); }
  void add_truth(bool always, bool ever) { add(always ? 1 : 0, ever ? 1 : 0); }

  /// The values modulo `n`, or the negatives of those.
  void add_wrapped(Wide low, Wide high, Wide n, bool negates = false) {
    if (low > high) return;
    const auto add_signed = [&](Wide a, Wide b) { negates ? add(-b, -a) : add(a, b); };
    const Wide start = (low % n + n) % n;
    const Wide end = start + std::min(high - low, n - 1);
    add_signed(start, std::min(end, n - 1));
    add_signed(0, end - n);
  }

  Intervals merged() && {
    std::ranges::sort(found_, {}, &Interval::low);
    Intervals kept;
    for (const Interval& next : found_) {
      if (kept.empty() || Wide{next.low} - kept.back().high > 1) kept.push_back(next);
      kept.back().high = std::max(kept.back().high, next.high);
    }
    while (kept.size() > most_intervals) {
      const auto gap = [&](std::size_t k) { return Wide{kept[k].low} - kept[k - 1].high; };
      std::size_t nearest = 1;
      for (std::size_t k = 2; k != kept.size(); ++k) nearest = gap(k) < gap(nearest) ? k : nearest;
      kept[nearest - 1].high = kept[nearest].high;
      kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(nearest));
    }
    return kept;
  }

private:
  Type type_;
  Interval all_;
  Intervals found_;
};

// NOLINTBEGIN(readability-avoid-return-with-void-value): these are tables, with a line for a case.
void add_mirrored(Collector& out, Wide low, Wide high, Wide last) {
  if (low < -last || high > 2 * last) return out.add(0, last);
  out.add(std::max<Wide>(low, 0), std::min(high, last));
  out.add(std::max<Wide>(-high, 1), -low);
  out.add(2 * last - high, std::min(2 * last - low, last - 1));
}

/// A `U64` that may have its top bit set.
void add_with_huge(Collector& out, Op op, Interval a, Interval b) {
  if (op == Op::Rem && b.low > 0) return out.add(0, b.high - 1);
  if ((op == Op::And || op == Op::Min) && std::max(a.low, b.low) >= 0)
    return out.add(0, a.low >= 0 ? a.high : b.high);
  out.add_all();
}

void add_result(Collector& out, Op op, Type type, Interval a, Interval b) {
  const Wide low = a.low;
  const Wide high = a.high;
  const auto corners = [&](const auto& f) {
    const auto [least, most] =
        std::minmax({f(low, b.low), f(low, b.high), f(high, b.low), f(high, b.high)});
    out.add(least, most);
  };
  const bool is_exact = a.low == a.high && b.low == b.high;
  const bool is_natural = a.low >= 0 && b.low >= 0;
  const bool is_modulus = b.low == b.high && b.low > 0;
  const bool is_shift = b.low >= 0 && b.high < ir::width_of(type);
  const bool may_be_equal = a.low <= b.high && b.low <= a.high;
  switch (op) {
    case Op::Add: return out.add(low + b.low, high + b.high);
    case Op::Sub: return out.add(low - b.high, high - b.low);
    case Op::Mul: return corners(std::multiplies<Wide>{});
    case Op::Div: return b.low > 0 || b.high < 0 ? corners(std::divides<Wide>{}) : out.add_all();
    case Op::Neg: return out.add(-high, -low);
    case Op::Abs: return out.add(std::max({low, -high, Wide{0}}), std::max(-low, high));
    case Op::Min: return out.add(std::min(a.low, b.low), std::min(a.high, b.high));
    case Op::Max: return out.add(std::max(a.low, b.low), std::max(a.high, b.high));
    case Op::Cast: return out.add(low, high);
    case Op::Rem:
      if (b.low <= 0) return out.add_all();
      if (!is_modulus) return out.add(low < 0 ? 1 - b.high : 0, b.high - 1);
      out.add_wrapped(std::max<Wide>(low, 0), high, b.low);
      return out.add_wrapped(std::max<Wide>(-high, 1), -low, b.low, true);
    case Op::Shl:
      return is_shift ? corners([](Wide x, Wide by) { return x * (Wide{1} << by); })
                      : out.add_all();
    case Op::Shr:
      return is_shift ? corners([](Wide x, Wide by) { return x >> by; }) : out.add_all();
    case Op::And:
      if (b.low == b.high && b.low >= 0 && std::has_single_bit(static_cast<Bits>(b.low) + 1))
        return out.add_wrapped(low, high, Wide{b.low} + 1);
      if (is_natural) return out.add(0, std::min(a.high, b.high));
      return std::max(a.low, b.low) >= 0 ? out.add(0, a.low >= 0 ? a.high : b.high) : out.add_all();
    case Op::Or:
    case Op::Xor: {
      if (!is_natural) return out.add_all();
      // Only the bits below the highest that varies in either are unknown.
      const auto varying = static_cast<Bits>((a.low ^ a.high) | (b.low ^ b.high));
      const Wide unknown = (Wide{1} << std::bit_width(varying)) - 1;
      const Wide known = (op == Op::Or ? a.low | b.low : a.low ^ b.low) & ~unknown;
      return out.add(std::max<Wide>(known, op == Op::Or ? std::max(a.low, b.low) : 0),
                     known | unknown);
    }
    case Op::Eq: return out.add_truth(is_exact && may_be_equal, may_be_equal);
    case Op::Ne: return out.add_truth(!may_be_equal, !(is_exact && may_be_equal));
    case Op::Lt: return out.add_truth(a.high < b.low, a.low < b.high);
    case Op::Le: return out.add_truth(a.high <= b.low, a.low <= b.high);
    case Op::InBounds:
      return out.add_truth(a.low >= 0 && a.high < b.low, a.high >= 0 && a.low < b.high);
    case Op::Clamped:
      return out.add(std::max<Wide>(std::min(low, Wide{b.low} - 1), 0),
                     std::max<Wide>(std::min(high, Wide{b.high} - 1), 0));
    case Op::Wrapped:
    case Op::Mirrored:
      if (!is_modulus) return out.add(0, std::max<Wide>(Wide{b.high} - 1, 0));
      return op == Op::Wrapped ? out.add_wrapped(low, high, b.low)
                               : add_mirrored(out, low, high, b.low - 1);
    default: return out.add_all();
  }
}
// NOLINTEND(readability-avoid-return-with-void-value)

} // namespace

Intervals any_value(Type type) {
  if (ir::is_float(type) || type == Type::U64) type = Type::I64;
  return {{ir::integer_value(type, ir::lowest_bits(type)),
           ir::integer_value(type, ir::highest_bits(type))}};
}

Intervals applied(Op op, Type type, Type operand_type, std::span<const Intervals> operands) {
  Collector out(type);
  if (op == Op::Select) {
    for (const Interval& condition : operands[0])
      for (std::int64_t holds = condition.low; holds <= condition.high; ++holds)
        for (const Interval& arm : operands[holds != 0 ? 1 : 2]) out.add(arm.low, arm.high);
    return std::move(out).merged();
  }
  for (const Interval& a : operands.front()) {
    for (const Interval& b : operands.size() == 1 ? Intervals{a} : operands[1]) {
      const bool is_huge = operand_type == Type::U64 && std::min(a.low, b.low) < 0;
      is_huge ? add_with_huge(out, op, a, b) : add_result(out, op, operand_type, a, b);
    }
  }
  return std::move(out).merged();
}

Intervals united(const Intervals& a, const Intervals& b) {
  return applied(Op::Select, Type::I64, Type::Bool, std::array{any_value(Type::Bool), a, b});
}

Range hull_within(const Intervals& values, std::int64_t extent) {
  Range hull{extent, 0};
  for (const auto& [low, high] : values) {
    if (high < 0 || low >= extent) continue;
    hull = {std::min(hull.first, std::max<std::int64_t>(low, 0)), std::min(high, extent - 1) + 1};
  }
  return hull.is_empty() ? Range{} : hull;
}

Range arc_within(const Intervals& values, std::int64_t extent) {
  Range shortest = hull_within(values, extent);
  if (extent > std::numeric_limits<std::int64_t>::max() / 2) return shortest;
  for (std::size_t k = 1; k < values.size(); ++k) {
    if (values[k - 1].high < 0 || values[k].low >= extent) continue;
    const Range around{values[k].low, values[k - 1].high + 1 + extent};
    if (around.size() < shortest.size()) shortest = around;
  }
  return shortest;
}

} // namespace weft::ranks
