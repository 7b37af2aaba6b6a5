// Lazy conditions that analyses build for every node, and so must keep small where they can.
#pragma once

#include "dsl/src/ir/notation.hpp"

namespace weft::ir {

inline Expr always() { return detail::literal(Type::Bool, 1); }
inline Expr never() { return detail::literal(Type::Bool, 0); }

inline Expr choice(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  if (if_true.get() == if_false.get() || condition.get() == always().get()) return if_true;
  return condition.get() == never().get() ? if_false : pick(condition, if_true, if_false);
}

inline Expr both(const Expr& a, const Expr& b) {
  return a.get() == b.get() || b.get() == always().get() ? a : choice(a, b, never());
}

inline Expr either(const Expr& a, const Expr& b) {
  return a.get() == b.get() || b.get() == never().get() ? a : choice(a, always(), b);
}

} // namespace weft::ir
