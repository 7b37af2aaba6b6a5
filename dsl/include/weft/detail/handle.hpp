// Opaque handles to the nodes of the untyped IR.
#pragma once

#include <source_location>
#include <utility>

#include <weft/detail/export.hpp>
#include <weft/detail/list.hpp>

namespace weft::ir {
struct Node;
} // namespace weft::ir

namespace weft::detail {

/// Shares ownership of an immutable node.
class WEFT_API Handle {
public:
  Handle() = default;
  explicit Handle(const ir::Node* node) noexcept;
  Handle(const Handle& other) noexcept : Handle(other.node_) {}
  Handle(Handle&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Handle();

  [[nodiscard]] const ir::Node* get() const { return node_; }
  const ir::Node* operator->() const { return node_; }
  const ir::Node& operator*() const { return *node_; }

private:
  const ir::Node* node_ = nullptr;
};

/// A computation of one primitive value.
struct WEFT_API Expr : Handle {
  using Handle::Handle;
};
using Exprs = List<Expr>;
extern template class List<Expr>;

/// A computation of an array.
struct WEFT_API ArrayExpr : Handle {
  using Handle::Handle;
};
using ArrayExprs = List<ArrayExpr>;
extern template class List<ArrayExpr>;

using Location = std::source_location;

/// What the user wrote, and where: for error messages and plans.
struct Origin {
  const char* operation = "";
  Location location = {}; ///< Line 0 where C++ cannot capture it, as in an operator.
};

} // namespace weft::detail
