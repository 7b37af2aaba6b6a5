// What several families of operators build with.
#pragma once

#include <weft/detail/search.hpp>
#include <weft/detail/stencil.hpp>

#include "onnx/operators/table.hpp"

namespace weft::onnx {

/// `f` of each element of the first operand, in its type.
Tensor map(Call& call, Kinds kinds, const std::function<Expr(const Expr&)>& f);
/// `f` of the operands' elements, broadcast together.
Tensor zip(Call& call, Type type, const Tensors& operands,
           const std::function<Expr(const Exprs&)>& f);

/// What `build` makes of a node with any number of operands, by taking a few at a time. One formula
/// over thousands would be one kernel, which is slow to compile and to run.
Tensor in_groups(Call& call, const std::function<Tensor(Call&)>& build);

/// The same elements in row-major order. The sizes must have been checked.
Tensor reshaped(Call& call, const Tensor& x, const Exprs& shape);

/// Positions `start`, `start + step` and so on, all of which are inside an axis.
struct Stretch {
  std::size_t axis;
  Expr start;
  Expr length;
  Expr step = index(1);
};
Tensor sliced(Call& call, const Tensor& x, const std::vector<Stretch>& stretches);

struct Border {
  std::size_t axis;
  Expr before;
  Expr after;
};
/// `fill` is for the rule `Given`.
Tensor padded(Call& call, Tensor x, const std::vector<Border>& borders, detail::Edge::Rule rule,
              const Expr& fill);

/// Where each row along `axis` has its first extreme.
Tensor positions_of(Call& call, detail::Extreme wanted, const Tensor& rows, std::size_t axis);

/// A term of a sum of products, which need not be rounded before it is added.
Expr multiplied(const Expr& a, const Expr& b);

/// Some of a shape's axes, to reduce over.
class Reduction {
public:
  Reduction(Call& call, Exprs shape, const Axes& axes);

  /// Combines `element` along those axes, which the result lacks.
  [[nodiscard]] Tensor operator()(Op op, const Call::Element& element) const;
  [[nodiscard]] Tensor mean(const Call::Element& element) const;
  /// A position or a shape without those axes.
  [[nodiscard]] Exprs kept(const Exprs& whole) const { return chosen(whole, false); }
  [[nodiscard]] Expr count() const { return product(chosen(shape_, true)); }
  /// `f` at each position that is kept, with ones for the other axes if `keeps_rank`.
  [[nodiscard]] Tensor finish(Type type, bool keeps_rank, const Call::Element& f) const;

private:
  [[nodiscard]] Exprs chosen(const Exprs& whole, bool is_reduced) const;

  Call& call_;
  Exprs shape_;
  std::vector<bool> is_reduced_;
};

/// From `first` up to `limit`.
Axes axes_between(std::size_t first, std::size_t limit);

} // namespace weft::onnx
