// One node, as its operator sees it: operands, attributes, checks, and builders of arrays that
// carry its name.
#pragma once

#include <functional>
#include <set>

#include "onnx/graph.hpp"
#include "onnx/tensor.hpp"

namespace weft::onnx {

/// The element types that an operand may have, by NumPy's letters for their kinds.
using Kinds = std::string_view;
inline constexpr Kinds bools = "b";
inline constexpr Kinds integers = "iu";
inline constexpr Kinds floats = "f";
inline constexpr Kinds numbers = "iuf";
inline constexpr Kinds any_kind = "biuf";

using Axes = std::vector<std::size_t>;

/// A check of shapes that is known to fail, if its node runs.
struct FailedCheck : FileError {
  using FileError::FileError;
};

class Call {
public:
  using Element = std::function<Expr(const Exprs& position)>;
  using Summand = std::function<Expr(const Exprs& position, const Exprs& inner)>;
  /// Builds one of the node's own graphs, and gives its outputs.
  using Tracer = std::function<Tensors(const Graph&)>;

  /// `inputs` has a null for each that is left out.
  Call(const Node& node, std::vector<const Tensor*> inputs, Tracer tracer = {});

  [[nodiscard]] detail::Origin origin() const { return origin_; }
  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] Tensors trace(const Graph& graph) const { return tracer_(graph); }

  // Operands.

  [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] bool has(std::size_t k) const {
    return k < inputs_.size() && inputs_[k] != nullptr;
  }
  const Tensor& input(std::size_t k, Kinds kinds = any_kind);
  /// It must have the element type of `model`.
  const Tensor& input_like(std::size_t k, const Tensor& model);
  /// The only element of an operand.
  Expr scalar(const Tensor& tensor);
  /// The elements of a list of integers, of which only the count must be known.
  Exprs list(std::size_t k);
  /// The same, where their values must be known too.
  Integers known_list(std::size_t k);
  /// A list that is the shape of a result.
  Exprs extents(std::size_t k);
  /// The result may then be known though the elements of this operand are not.
  void use_only_shape_of(std::size_t k) { unknown_.erase(k); }

  // Attributes. One that the operator never asks for is refused.

  template <class T>
  std::optional<T> attribute(const std::string& name) {
    asked_.insert(name);
    return node_.attribute<T>(name);
  }
  template <class T>
  T required(const std::string& name) {
    if (const std::optional<T> value = attribute<T>(name)) return *value;
    fail("it lacks the attribute " + quote(name));
  }
  std::int64_t integer(const std::string& name, std::int64_t otherwise);
  bool flag(const std::string& name, bool otherwise = false);
  double real(const std::string& name, double otherwise);
  /// One of `choices`, and by default the first.
  std::string choice(const std::string& name, std::initializer_list<std::string_view> choices);
  void ignore(const std::string& name) { asked_.insert(name); }

  /// A negative one counts from the end.
  [[nodiscard]] std::size_t axis(std::int64_t axis, std::size_t rank) const;
  /// They must differ.
  [[nodiscard]] Axes axes(const Integers& axes, std::size_t rank) const;

  // Checks.

  /// The model breaks ONNX's rules.
  [[noreturn]] void fail(const std::string& problem) const;
  /// It keeps them, but Weft cannot run it.
  [[noreturn]] void refuse(const std::string& problem) const;
  /// Fails now if `holds` is known to be false. If it is not known, the arrays that are built from
  /// now on check it when they run. `format` has `{s}` for each shape, of which there may be two.
  void require(const Expr& holds, const char* format, const std::vector<Exprs>& shapes = {});
  void require_rank(const Tensor& tensor, std::size_t least, std::size_t most = SIZE_MAX) const;
  /// Its extents are not negative, and their product fits.
  void require_valid(const Exprs& shape);
  /// What NumPy's broadcasting makes of both.
  Exprs broadcast(const Exprs& a, const Exprs& b);
  /// Broadcasting takes `from` to `to`.
  void require_stretches(const Exprs& from, const Exprs& to);
  /// `value`, or a failure if one of the checks so far fails.
  [[nodiscard]] Expr with_checks(Expr value) const;
  /// As a tensor's, for the operands and the checks so far.
  [[nodiscard]] Expr is_valid() const { return with_checks(are_operands_valid_); }
  /// Refuses the operands and attributes that were never asked for.
  void finish() const;

  // Builders. They convert each element to `type`.

  /// It carries the checks so far.
  detail::Space space(const Exprs& shape);
  Tensor generate(Type type, const Exprs& shape, const Element& element);
  /// At each position, combines the terms at all positions in `inner`, in a working type. `op` is
  /// `Add`, `Mul`, `Min` or `Max`.
  Tensor reduce(Op op, const Exprs& shape, const Exprs& inner, const Summand& term);
  Tensor convert(Type type, const Tensor& tensor);
  /// For a result that is known only once the program runs, whatever its operands are.
  void forget_elements() { unknown_.insert(inputs_.size()); }

private:
  struct Check {
    Expr holds;
    const char* format;
    std::vector<Exprs> shapes;
  };

  /// How many elements to follow, if any.
  [[nodiscard]] std::optional<std::int64_t> known_size(const Exprs& shape) const;

  const Node& node_;
  detail::Origin origin_;
  std::vector<const Tensor*> inputs_;
  Tracer tracer_;
  std::vector<bool> is_used_;
  std::set<std::string> asked_;
  std::vector<Check> checks_;
  Expr are_operands_valid_ = number(Type::Bool, 1);
  std::set<std::size_t> unknown_; ///< The operands whose elements are needed, and not known.
};

} // namespace weft::onnx
