#pragma once

#include <optional>
#include <vector>

#include "onnx/scalars.hpp"

namespace weft::onnx {

/// Up to this many elements of a tensor are followed while the program is built.
inline constexpr std::int64_t most_known_elements = 64;

/// A value of the graph: an array, and what is known of it before anything runs.
struct Tensor {
  detail::ArrayExpr array;
  /// Literals where they are known. They leave out the checks that the array's own extents carry,
  /// so that equal ones are seen to be equal.
  Exprs shape;
  /// For a small tensor that follows from constants and shapes alone: a formula for each element.
  std::optional<Exprs> elements = {};
  /// True, unless a check of a shape on the way here fails. The model's results carry it, since in
  /// a scalar function only the extents that are used are evaluated.
  Expr is_valid = number(Type::Bool, 1);

  [[nodiscard]] Type type() const { return type_in(array); }
  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  [[nodiscard]] TensorType tensor_type() const { return {type(), static_cast<int>(rank())}; }

  /// The element at a position that is inside, in its working type.
  [[nodiscard]] Expr operator()(const Exprs& position) const;
  /// The same at any position. One outside is an `IndexError`, if its value is needed.
  [[nodiscard]] Expr checked(detail::Origin origin, const Exprs& position) const;
  /// The element that NumPy's broadcasting puts at a position in a shape that this one fits.
  [[nodiscard]] Expr stretched(const Exprs& position, const Exprs& extents) const;
};
using Tensors = std::vector<Tensor>;

/// Of an array about which nothing is known.
Tensor tensor_of(const detail::ArrayExpr& array);
/// It has `elements` if it is small, and `is_constant`.
Tensor tensor_of(const HostTensor& host, bool is_constant);

} // namespace weft::onnx
