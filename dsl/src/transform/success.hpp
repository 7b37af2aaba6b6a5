// Whether scalar code can be evaluated without failing.
#pragma once

#include "dsl/src/transform/row_code.hpp"

namespace weft::ir {

class Success {
public:
  /// A condition that holds unless one of the code's own checks or reads would fail. What is the
  /// same for all elements, and the steps of loops and the elements of arrays, are taken on trust.
  Expr of(const Expr& code);

private:
  [[nodiscard]] Expr known(const Node& node) const;
  [[nodiscard]] Expr found_for(const Node& node);

  Exprs held_;
  std::unordered_map<const Node*, Expr> conditions_;
};

} // namespace weft::ir
