// ONNX models as Weft functions. Link with weft::onnx.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/onnx.hpp>
#include <weft/run.hpp>

namespace weft::onnx {

/// A node's attributes, for an operator of the user's. Each is empty if the node lacks it, and a
/// `FileError` if it is of another kind.
class WEFT_API Attributes {
public:
  explicit Attributes(const Node& node) : node_(&node) {}

  [[nodiscard]] std::optional<std::int64_t> integer(const std::string& name) const;
  [[nodiscard]] std::optional<float> real(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<std::vector<std::int64_t>> integers(const std::string& name) const;
  [[nodiscard]] std::optional<std::vector<float>> reals(const std::string& name) const;

private:
  const Node* node_;
};

/// How an `Array`, or a `std::tuple` of them, stands for a list of tensors.
template <class X>
struct TensorList {
  static_assert(detail::never<X>, "weft: a model's signature has Arrays, as in "
                                  "Matrix<float>(Matrix<float>); several results are a std::tuple");
};

template <class T, int R>
struct TensorList<Array<T, R>> {
  static_assert(detail::Number<T>, "weft: a model's tensors hold bools, integers or floats");
  using type = Acc<Array<T, R>>;
  static void describe(TensorTypes& types) { types.push_back({detail::leaf_types<T>()[0], R}); }
  static type take(const detail::ArrayExpr*& next) { return type(*next++); }
};

template <class... X>
struct TensorList<std::tuple<X...>> {
  using type = std::tuple<typename TensorList<X>::type...>;
  static void describe([[maybe_unused]] TensorTypes& types) {
    (TensorList<X>::describe(types), ...);
  }
  static type take([[maybe_unused]] const detail::ArrayExpr*& next) {
    return type{TensorList<X>::take(next)...};
  }
};

template <class Signature>
class Model {
  static_assert(detail::never<Signature>,
                "weft: a model takes a signature of Arrays, as in Matrix<float>(Matrix<float>)");
};

/// What `load` returns: a function on `Acc`s. It is cheap to copy, and safe to call from many
/// threads. All its copies and calls share one set of weights.
template <class Result, class... Parameter>
class Model<Result(Parameter...)> {
public:
  using Results = TensorList<Result>;
  using Parameters = TensorList<std::tuple<Parameter...>>;

  explicit Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  typename Results::type operator()(const typename TensorList<Parameter>::type&... inputs) const {
    const detail::ArrayExprs outputs = apply_model(*loaded_, {inputs.expr()...});
    const detail::ArrayExpr* next = outputs.data();
    return Results::take(next);
  }

  static FunctionType function_type() {
    FunctionType type;
    Parameters::describe(type.inputs);
    Results::describe(type.outputs);
    return type;
  }

private:
  detail::CopyOnMove<std::shared_ptr<const LoadedModel>> loaded_;
};

/// The user's own operators. They come before Weft's of the same name.
class Operators {
public:
  /// `name` is a node's type, or its domain and type joined by a dot. `f` takes an `Acc` for each
  /// parameter of the signature and, if it likes, then the node's `Attributes`.
  template <class Signature, class F>
  Operators& add(const std::string& name, F f) & {
    const auto build = [f](const detail::ArrayExprs& inputs, const Attributes& attributes) {
      const auto call = [&](const auto&... arrays) -> typename Model<Signature>::Results::type {
        if constexpr (std::is_invocable_v<const F&, decltype(arrays)...>) {
          return f(arrays...);
        } else {
          return f(arrays..., attributes);
        }
      };
      const detail::ArrayExpr* next = inputs.data();
      return detail::output_exprs(std::apply(call, Model<Signature>::Parameters::take(next)));
    };
    by_name_[name] = {Model<Signature>::function_type(), build};
    return *this;
  }

  template <class Signature, class F>
  Operators add(const std::string& name, F f) && {
    return std::move(add<Signature>(name, std::move(f)));
  }

  [[nodiscard]] const UserOperators& by_name() const { return by_name_; }

private:
  UserOperators by_name_;
};

/// `FileError` if the file is damaged or has another signature, and `UnsupportedError` if it needs
/// what Weft lacks.
template <class Signature>
Model<Signature> load(const std::string& path, const Operators& operators = {}) {
  return Model<Signature>(load_model(path, Model<Signature>::function_type(), operators.by_name()));
}

} // namespace weft::onnx
