#include "dsl/src/ir/difference.hpp"

#include <algorithm>
#include <array>

#include "dsl/src/ir/notation.hpp"

namespace weft::ir {

using namespace detail;

namespace {

constexpr int deepest = 4;

bool are_alike(const Expr& a, const Expr& b, int depth) {
  if (a.get() == b.get()) return true;
  if (depth == deepest || a->type() != b->type()) return false;
  if (a->as<Constant>() != nullptr && b->as<Constant>() != nullptr)
    return a->as<Constant>()->value == b->as<Constant>()->value;
  const auto all_alike = [&](const Exprs& x, const Exprs& y) {
    return std::ranges::equal(
        x, y, [&](const Expr& p, const Expr& q) { return are_alike(p, q, depth + 1); });
  };
  if (const auto *x = a->as<Read>(), *y = b->as<Read>(); x != nullptr && y != nullptr)
    return x->array.get() == y->array.get() && x->leaf == y->leaf && all_alike(x->index, y->index);
  const auto* x = a->as<Apply>();
  const auto* y = b->as<Apply>();
  return x != nullptr && y != nullptr && x->op == y->op && all_alike(x->operands, y->operands);
}

void add_terms(const Expr& sum, Exprs& added, Exprs& taken, int depth) {
  const auto* form = sum->as<Apply>();
  if (!sum->is_nested || depth == deepest || form == nullptr ||
      (form->op != Op::Add && form->op != Op::Sub)) {
    added.push_back(sum);
    return;
  }
  add_terms(form->operands[0], added, taken, depth + 1);
  const bool adds = form->op == Op::Add;
  add_terms(form->operands[1], adds ? added : taken, adds ? taken : added, depth + 1);
}

/// The sum of `a` less that of `b`, if each nested term of one is in the other.
std::optional<Expr> cancelled(const Exprs& a, Exprs b) {
  Expr difference = index_literal(0);
  for (const Expr& term : a) {
    if (!term->is_nested) {
      difference = difference + term;
      continue;
    }
    const auto same =
        std::ranges::find_if(b, [&](const Expr& other) { return are_alike(term, other, 0); });
    if (same == b.end()) return std::nullopt;
    b.erase(same);
  }
  for (const Expr& term : b) {
    if (term->is_nested) return std::nullopt;
    difference = difference - term;
  }
  return difference;
}

} // namespace

std::optional<Expr> steady_difference(const Expr& a, const Expr& b) {
  if (!a->is_nested || !b->is_nested) return std::nullopt;
  std::array<Exprs, 2> added;
  std::array<Exprs, 2> taken;
  add_terms(a, added[0], taken[0], 0);
  add_terms(b, added[1], taken[1], 0);
  const std::optional<Expr> more = cancelled(added[0], added[1]);
  const std::optional<Expr> less = cancelled(taken[0], taken[1]);
  return more && less ? std::optional(*more - *less) : std::nullopt;
}

} // namespace weft::ir
