// `einsum` and `matmul`. Two operands become the sum of their products over one merged axis, which
// the compiler recognises as it would the user's own. More are taken in pairs, the cheapest first.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <weft/detail/linalg.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

/// An array, with a label for each axis.
struct Operand {
  ArrayExpr array;
  std::string labels;
};
using Operands = std::vector<Operand>;

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

/// Each once, in order, of those for which `is_wanted` holds.
std::string distinct(const std::string& labels, const std::function<bool(char)>& is_wanted) {
  std::string found;
  for (const char label : labels)
    if (!has(found, label) && is_wanted(label)) found += label;
  return found;
}

/// What an extent is, if that shows without running anything.
double guess(Expr extent) {
  constexpr double typical = 100;
  while (const auto* check = extent->as<ir::Require>()) extent = Expr(check->value);
  if (const auto* constant = extent->as<ir::Constant>())
    return static_cast<double>(constant->value);
  const auto* asked = extent->as<ir::ExtentOf>();
  const auto* input = asked != nullptr ? asked->array->as<ir::Input>() : nullptr;
  return input != nullptr ? static_cast<double>(input->storage->extents[asked->axis]) : typical;
}

class Contractor {
public:
  /// Gives `extent`, or a failure unless it equals `other`.
  using Agreement = std::function<Expr(const Expr& extent, const Expr& other)>;

  Contractor(Origin origin, Type type, Operands operands, std::string result,
             const Agreement& agree)
      : origin_(origin), type_(type), working_(type == Type::F16 ? Type::F32 : type),
        operands_(std::move(operands)), result_(std::move(result)) {
    for (const auto& [array, labels] : operands_) {
      const Exprs extents = extents_of(array);
      for (std::size_t axis = 0; axis != labels.size(); ++axis) {
        Expr& known = extents_[labels[axis]];
        known = known.get() == nullptr ? extents[axis] : agree(known, extents[axis]);
      }
    }
  }

  ArrayExpr finish() && {
    if (operands_.size() > 1) {
      // An axis that no other operand has is summed before it can multiply the work.
      for (std::size_t k = 0; k != operands_.size(); ++k) {
        const std::string kept = needed_after(k, k);
        if (!distinct(operands_[k].labels, [&](char label) { return !has(kept, label); }).empty())
          operands_[k] = contracted({operands_[k]}, kept);
      }
    }
    while (operands_.size() > 2) {
      const auto [first, second] = cheapest_pair();
      operands_[first] =
          contracted({operands_[first], operands_[second]}, needed_after(first, second));
      operands_.erase(operands_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    const ArrayExpr total = contracted(operands_, result_).array;
    return type_ == working_ ? total : convert_leaves(origin_, total, {type_});
  }

private:
  /// Those labels of the two that the result or another operand has.
  [[nodiscard]] std::string needed_after(std::size_t first, std::size_t second) const {
    std::string needed = result_;
    for (std::size_t k = 0; k != operands_.size(); ++k)
      if (k != first && k != second) needed += operands_[k].labels;
    return distinct(operands_[first].labels + operands_[second].labels,
                    [&](char label) { return has(needed, label); });
  }

  /// Outer products come last, as they make all later work dearer.
  [[nodiscard]] std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::map<std::pair<bool, double>, std::pair<std::size_t, std::size_t>> by_cost;
    for (std::size_t second = 1; second != operands_.size(); ++second) {
      for (std::size_t first = 0; first != second; ++first) {
        const std::string& a = operands_[first].labels;
        const std::string& b = operands_[second].labels;
        double terms = 1;
        for (const char label : distinct(a + b, [](char) { return true; }))
          terms *= guess(extents_.at(label));
        by_cost.try_emplace({a.find_first_of(b) == std::string::npos, terms}, first, second);
      }
    }
    return by_cost.begin()->second;
  }

  [[nodiscard]] Exprs extents_for(const std::string& labels) const {
    Exprs extents;
    for (const char label : labels) extents.push_back(extents_.at(label));
    return extents;
  }

  /// A complex product keeps its four real ones apart, so that each is a plain sum of products.
  [[nodiscard]] Exprs products(const Exprs& a, const Exprs& b) const {
    const Op op = ir::is_float(working_) ? Op::FusableMul : Op::Mul;
    Exprs all;
    for (const Expr& x : a)
      for (const Expr& y : b) all.push_back(apply(op, x, y));
    return all;
  }

  /// Of one operand, or two.
  [[nodiscard]] Operand contracted(const Operands& factors, const std::string& kept) const {
    const std::string summed = distinct(factors.front().labels + factors.back().labels,
                                        [&](char label) { return !has(kept, label); });
    const Exprs terms = extents_for(summed);
    Space space = space_over(joined(extents_for(kept), {product_of(terms)}));
    const Exprs all = extents_for(kept + summed);
    if (all.size() > 1) space.extents.front() = if_size_fits(origin_, all, space.extents.front());
    const Exprs index =
        joined({space.index.begin(), space.index.end() - 1}, unravel(space.index.back(), terms));
    const auto element_of = [&](const Operand& factor) {
      Exprs own;
      for (const char label : factor.labels) own.push_back(index[(kept + summed).find(label)]);
      Exprs leaves = read_inside(factor.array, own);
      for (Expr& leaf : leaves) leaf = convert(working_, leaf);
      return leaves;
    };
    Exprs element = element_of(factors.front());
    if (factors.size() == 2) element = products(element, element_of(factors.back()));

    if (summed.empty()) {
      space.extents.pop_back();
      space.index.pop_back();
    }
    const auto rank = static_cast<int>(kept.size());
    const Types types = types_of(element);
    const ArrayExpr total =
        summed.empty()
            ? generate(origin_, space, element)
            : ir::make_array(ir::signature_of(element, rank),
                             ir::Fold{space, element, rank, leafwise(Op::Add, types), zeros(types)},
                             origin_);
    if (element.size() != 4) return {total, kept};
    const Space each = space_over(extents_of(total));
    const Exprs parts = element_in(each, total);
    return {generate(origin_, each, {parts[0] - parts[3], parts[1] + parts[2]}), kept};
  }

  Origin origin_;
  Type type_;
  Type working_;
  Operands operands_;
  std::string result_;
  std::map<char, Expr> extents_;
};

} // namespace

ArrayExpr einsum(Origin origin, const char* subscripts, const ArrayExprs& operands, Type type) {
  std::vector<std::string> groups(1);
  for (const char letter : std::string_view(subscripts)) {
    if (letter == ',' || letter == '>') groups.emplace_back();
    if (letter >= 'A') groups.back() += letter;
  }
  Operands labelled;
  for (const ArrayExpr& array : operands) labelled.push_back({array, groups[labelled.size()]});
  const auto agree = [&](const Expr& extent, const Expr& other) {
    return require(origin, extent == other, extent,
                   {ir::ErrorKind::Shape, "axes with the same letter have extents {} and {}"},
                   {extent, other});
  };
  return Contractor(origin, type, std::move(labelled), groups.back(), agree).finish();
}

ArrayExpr matmul(Origin origin, const ArrayExpr& a, const ArrayExpr& b, Type type) {
  // Batch axes are numbered from the right.
  const auto batch = [](int rank) {
    std::string labels;
    for (int axis = rank - 2; axis > 0; --axis) labels += static_cast<char>(axis);
    return labels;
  };
  const int left = a->signature.rank;
  const int right = b->signature.rank;
  const std::string row = left > 1 ? "i" : "";
  const std::string column = right > 1 ? "j" : "";
  const Exprs shapes = shape_details(extents_of(a), extents_of(b));
  const auto agree = [&](const Expr& extent, const Expr& other) {
    return require(origin, extent == other, extent,
                   {ir::ErrorKind::Shape, "arrays of shapes {s} and {s} cannot be multiplied"},
                   shapes);
  };
  return Contractor(origin, type, {{a, batch(left) + row + 'k'}, {b, batch(right) + 'k' + column}},
                    batch(std::max(left, right)) + row + column, agree)
      .finish();
}

} // namespace weft::detail
