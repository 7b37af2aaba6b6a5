// Interval analysis, on the numbers of one launch. It needs no symbolic reasoning, and yet proves
// what that would, and more: that a byte is a valid index into 256 bins, say.
//
// An interval holds wherever its node is evaluated, also where a check has failed or a guard is
// false. Strict code goes on to use such values, and only the checks that remain keep it inside
// its arrays.
#include <algorithm>
#include <bit>

#include "compiler/variant/specialise.hpp"

namespace weft::compiler {
namespace {

__extension__ using Wide = __int128;

struct Interval {
  Wide low;
  Wide high;

  [[nodiscard]] bool is_within(const Interval& other) const {
    return other.low <= low && high <= other.high;
  }
  [[nodiscard]] bool is_narrow() const { return is_within({-narrow_limit, narrow_limit}); }
  [[nodiscard]] Wide magnitude() const { return std::max(-low, high); }
};

Interval exactly(Type type, Bits bits) {
  const Wide value = ir::is_signed_integer(type) ? Wide{ir::integer_value(type, bits)} : Wide{bits};
  return {value, value};
}

Interval any_value(Type type) {
  if (ir::is_float(type)) return {-(Wide{1} << 64), Wide{1} << 64};
  return {exactly(type, ir::lowest_bits(type)).low, exactly(type, ir::highest_bits(type)).high};
}

/// From `first` up to `limit`. Nothing runs in an empty range, so any interval is right for it.
Interval counting(const Interval& first, const Interval& limit) {
  return {first.low, std::max(first.low, limit.high - 1)};
}

Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

std::optional<Interval> multiplied(const Interval& a, const Interval& b) {
  if (std::max(a.magnitude(), b.magnitude()) > Wide{1} << 63) return std::nullopt;
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Interval{low, high};
}

/// The result before it wraps, if the operation is understood.
std::optional<Interval> binary(Op op, const Interval& a, const Interval& b) {
  const bool is_natural = a.low >= 0 && b.low >= 0;
  const bool is_fixed_shift = b.low == b.high && 0 <= b.low && b.low < 63;
  switch (op) {
    case Op::Add: return Interval{a.low + b.low, a.high + b.high};
    case Op::Sub: return Interval{a.low - b.high, a.high - b.low};
    case Op::Mul:
      // Data times a scalar that happens to be 0 is not worth a variant.
      return a.is_narrow() && b.is_narrow() ? multiplied(a, b) : std::nullopt;
    case Op::Min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Div:
      if (b.low > 0)
        return Interval{a.low / (a.low < 0 ? b.low : b.high),
                        a.high / (a.high < 0 ? b.high : b.low)};
      // A division by zero may give 1.
      return hull({-a.magnitude(), a.magnitude()}, {-1, 1});
    case Op::Rem: {
      if (b.low <= 0) return Interval{-a.magnitude(), a.magnitude()};
      return Interval{a.low < 0 ? 1 - b.high : 0, b.high - 1};
    }
    case Op::And:
      if (is_natural) return Interval{0, std::min(a.high, b.high)};
      if (a.low >= 0 || b.low >= 0) return Interval{0, a.low >= 0 ? a.high : b.high};
      return std::nullopt;
    case Op::Or:
    case Op::Xor:
      if (!is_natural) return std::nullopt;
      return Interval{0, (Wide{1} << std::bit_width(static_cast<Bits>(a.high | b.high))) - 1};
    case Op::Shl:
      if (!is_fixed_shift) return std::nullopt;
      return multiplied(a, {Wide{1} << b.low, Wide{1} << b.low});
    case Op::Shr:
      if (!is_fixed_shift) return hull(a, {0, 0});
      return Interval{a.low >> b.low, a.high >> b.low};
    default: return std::nullopt;
  }
}

/// The same, for an operation that gives a truth value.
std::optional<Interval> logical(Op op, const Interval& a, const Interval& b) {
  switch (op) {
    case Op::Lt: return Interval{a.high < b.low ? 1 : 0, a.low < b.high ? 1 : 0};
    case Op::Le: return Interval{a.high <= b.low ? 1 : 0, a.low <= b.high ? 1 : 0};
    case Op::And: return Interval{a.low & b.low, a.high & b.high};
    case Op::Or: return Interval{a.low | b.low, a.high | b.high};
    case Op::Xor:
      if (a.low != a.high || b.low != b.high) return std::nullopt;
      return Interval{a.low ^ b.low, a.low ^ b.low};
    default: return binary(op, a, b);
  }
}

class Analysis {
public:
  Analysis(const Kernel& kernel, std::span<const Bits> lowest, std::span<const Bits> highest,
           Vectorisation how)
      : kernel_(kernel), graph_(kernel.graph), lowest_(lowest), highest_(highest), how_(how),
        intervals_(graph_.size()), facts_(graph_.size()) {}

  Facts run() && {
    for (std::size_t k = 0; k != graph_.size(); ++k) {
      const auto value = static_cast<Value>(k);
      const GraphNode& node = graph_[value];
      const Interval whole = any_value(node.type);
      const std::optional<Interval> found = interval_of(value, node);
      const bool is_unwrapped = found && found->is_within(whole);
      intervals_[k] = is_unwrapped ? *found : whole;
      facts_[k].is_narrow = how_.allows_narrowing && node.type != Type::Bool &&
                            (facts_[k].is_narrow || (is_unwrapped && found->is_narrow()));
    }
    // The host's part of a check is an argument, and almost always says that all is well. A failure
    // that it rules out is dropped.
    for (const Function* function : functions_of(kernel_.body))
      if (const auto& failure = function->failure)
        fact(failure->failed).is_false |= of(failure->failed).high == 0;
    if (how_.shared_row_bits != 0) find_shared_rows();
    return std::move(facts_);
  }

private:
  [[nodiscard]] const Interval& of(Value value) const { return intervals_[position(value)]; }
  Fact& fact(Value value) { return facts_[position(value)]; }

  std::optional<Interval> interval_of(Value value, const GraphNode& node) {
    if (ir::is_float(node.type)) return std::nullopt;
    switch (node.kind) {
      case Kind::Constant: return exactly(node.type, node.immediate);
      case Kind::Argument:
        return hull(exactly(node.type, lowest_[node.immediate]),
                    exactly(node.type, highest_[node.immediate]));
      case Kind::Variable: return of_variable(value);
      case Kind::Apply: return of_apply(value, node);
      case Kind::Ravel: return of_ravel(value, node);
      case Kind::Unravel: return of_unravel(value, node);
      default: return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<Interval> of_variable(Value value) const {
    const auto range = kernel_.ranges.find(value);
    if (range == kernel_.ranges.end()) return std::nullopt;
    return counting(of(range->second.first), of(range->second.limit));
  }

  std::optional<Interval> of_apply(Value value, const GraphNode& node) {
    if (node.op == Op::Select) {
      // Checks are made of such selects.
      const Interval& condition = of(node.operands[0]);
      if (node.type == Type::Bool && condition.low == condition.high)
        return of(node.operands[condition.low == 1 ? 1 : 2]);
      return hull(of(node.operands[1]), of(node.operands[2]));
    }
    if (ir::is_float(graph_.type(node.operands[0]))) return std::nullopt;
    const Interval& a = of(node.operands.front());
    const Interval& b = of(node.operands.back());
    switch (node.op) {
      case Op::Cast: return a;
      case Op::Decided:
        fact(value).is_true = a.low == 1;
        fact(value).is_false = a.high == 0;
        return std::nullopt;
      case Op::Neg: return Interval{-a.high, -a.low};
      case Op::Abs: return Interval{0, a.magnitude()};
      case Op::InBounds:
        fact(value).is_true = a.low >= 0 && a.high < b.low;
        return Interval{fact(value).is_true ? 1 : 0, 1};
      case Op::Rem:
        fact(value).wraps_once =
            a.low >= 0 && a.high < 2 * b.low && !graph_.integer(node.operands[1]);
        [[fallthrough]];
      case Op::Div: fact(value).is_positive = a.low >= 0 && b.low > 0; [[fallthrough]];
      default: return node.type == Type::Bool ? logical(node.op, a, b) : binary(node.op, a, b);
    }
  }

  /// A position matters only if its index is valid, so it can be narrow without that being known.
  std::optional<Interval> of_ravel(Value value, const GraphNode& node) {
    const std::size_t rank = node.operands.size() / 2;
    std::optional<Interval> size = Interval{1, 1};
    bool is_inverse = true;
    bool is_valid = true;
    for (std::size_t axis = 0; axis != rank && size; ++axis) {
      const Interval& extent = of(node.operands[rank + axis]);
      size = multiplied(*size, extent);
      is_valid &= of(node.operands[axis]).is_within({0, extent.low - 1});
      const GraphNode& index = graph_[node.operands[axis]];
      if (index.kind != Kind::Unravel || index.immediate == 0) continue;
      const Interval& unravelled = of(index.operands[1 + index.immediate]);
      is_inverse &= extent.low == extent.high && unravelled.is_within(extent);
    }
    fact(value).is_inverse = is_inverse && size;
    note_multiple(value, node.operands.back());
    if (!size) return std::nullopt;
    fact(value).is_narrow = counting({0, 0}, *size).is_narrow();
    return is_valid ? std::optional(counting({0, 0}, *size)) : std::nullopt;
  }

  std::optional<Interval> of_unravel(Value value, const GraphNode& node) {
    const Interval& width = of(node.operands.back());
    fact(value).is_long_row = width.low == width.high && width.low >= how_.shortest_long_row();
    note_multiple(value, node.operands.back());

    Wide least_size = 1;
    for (const Value extent : node.operands_from(1))
      least_size = std::clamp<Wide>(least_size * std::max<Wide>(of(extent).low, 0), 0, INT64_MAX);
    if (of(node.operands[0]).is_within({0, least_size - 1}))
      return counting({0, 0}, of(node.operands[1 + node.immediate]));
    fact(value).is_narrow =
        std::ranges::all_of(node.operands, [&](Value operand) { return fact(operand).is_narrow; });
    return std::nullopt;
  }

  /// A map that shares columns stores whole rows, and computes whole rows of its sources, so those
  /// must not be much longer than its own.
  void find_shared_rows() {
    const Dimension positions = dimensions_of(kernel_.body).front();
    Wide longest = Wide{1} << how_.shared_row_bits;
    Values ravels;
    for (std::size_t k = 0; k != graph_.size(); ++k) {
      const GraphNode& node = graph_[static_cast<Value>(k)];
      if (node.kind == Kind::Ravel) ravels.push_back(static_cast<Value>(k));
      if (node.kind != Kind::Unravel || node.operands[0] != positions.index) continue;
      const Wide width = of(node.operands.back()).low;
      const Interval& size = of(positions.extent);
      if (width <= 0 || width != of(node.operands.back()).high || size.low != size.high ||
          size.low % width != 0)
        return;
      longest = std::min(longest, 2 * width + 2);
    }
    for (const Value ravel : ravels)
      fact(ravel).can_share = of(graph_[ravel].operands.back()).high <= longest;
  }

  void note_multiple(Value value, Value extent) {
    const Interval& width = of(extent);
    fact(value).is_multiple =
        how_.needs_alignment && width.low == width.high && width.low % how_.lanes == 0;
  }

  const Kernel& kernel_;
  const Graph& graph_;
  std::span<const Bits> lowest_;
  std::span<const Bits> highest_;
  Vectorisation how_;
  std::vector<Interval> intervals_;
  Facts facts_;
};

} // namespace

Facts analyse(const Kernel& kernel, std::span<const Bits> arguments, Vectorisation how) {
  return analyse(kernel, arguments, arguments, how);
}

Facts analyse(const Kernel& kernel, std::span<const Bits> lowest, std::span<const Bits> highest,
              Vectorisation how) {
  return Analysis(kernel, lowest, highest, how).run();
}

} // namespace weft::compiler
