// Running programs. Everything here is safe to call from many threads.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/acc.hpp>
#include <weft/backend.hpp>
#include <weft/map.hpp>
#include <weft/plan.hpp>

namespace weft {
namespace detail {

using Results = std::vector<StoragePtr>;

/// The value of one parameter of a compiled function: an array, or else a scalar. If nothing else
/// holds the array, the call may overwrite it.
struct Argument {
  StoragePtr array;
  Bits scalar = 0;
};

struct CompiledProgram;

WEFT_API Results run(const Backend& backend, const ArrayExprs& results);
WEFT_API Plan explain(const Backend& backend, const ArrayExprs& results);
WEFT_API std::shared_ptr<const CompiledProgram>
compile(const Backend& backend, const std::vector<Handle>& parameters, const ArrayExprs& results);
WEFT_API Results call(const CompiledProgram& program, std::span<const Argument> arguments);
WEFT_API std::shared_ptr<const CompiledProgram> with_options(const CompiledProgram& program,
                                                             const RunOptions& options);

/// How an `Acc`, or a tuple of them, becomes a list of computations and comes back as `Array`s.
template <class X>
struct Outputs {
  static_assert(never<X>, "weft: a program's result is an Acc or a std::tuple of Accs; make an "
                          "array from an Exp with unit(x), and from an Array with use(array)");
};

template <class A>
struct Outputs<Acc<A>> {
  using type = A;
  static void append(const Acc<A>& array, ArrayExprs& exprs) { exprs.push_back(array.expr()); }
  static A take(StoragePtr*& next) { return A(std::move(*next++)); }
};

template <class... X>
struct Outputs<std::tuple<X...>> {
  using type = std::tuple<typename Outputs<std::remove_cvref_t<X>>::type...>;
  static void append(const std::tuple<X...>& arrays, ArrayExprs& exprs) {
    std::apply(
        [&](const auto&... each) { (Outputs<std::remove_cvref_t<X>>::append(each, exprs), ...); },
        arrays);
  }
  static type take(StoragePtr*& next) {
    return type{Outputs<std::remove_cvref_t<X>>::take(next)...};
  }
};

template <class X>
ArrayExprs output_exprs(const X& outputs) {
  ArrayExprs exprs;
  Outputs<X>::append(outputs, exprs);
  return exprs;
}

template <class X>
typename Outputs<X>::type output_arrays(Results results) {
  StoragePtr* next = results.data();
  return Outputs<X>::take(next);
}

/// How a parameter of a compiled function is traced, and what is passed for it.
template <class X>
struct Input {
  static_assert(never<X>, "weft: a compiled function's parameters are Acc<…> and Exp<…>");
};

template <class T, int R>
struct Input<Acc<Array<T, R>>> {
  using Host = Array<T, R>;
  /// An array that is moved in is emptied only when it is passed, as other arguments may read it.
  struct type : Host {
    using Host::Host;
    type() = default;
    type(const Host& array) : Host(array) {}
    type(Host&& array) : Host(std::as_const(array)), moved(&array) {}
    template <std::convertible_to<Host> X>
      requires(!std::is_base_of_v<Host, std::remove_cvref_t<X>> &&
               std::is_class_v<std::remove_cvref_t<X>>)
    type(X&& other) : Host(static_cast<Host>(std::forward<X>(other))) {}
    Host* moved = nullptr;
  };
  static Acc<Host> trace(std::vector<Handle>& parameters) {
    const ArrayExpr parameter = array_parameter(leaf_types<T>(), R);
    parameters.push_back(parameter);
    return Acc<Host>(parameter);
  }
  static void pass(type& array, Argument*& next) {
    if (array.moved != nullptr) std::ignore = Host(std::move(*array.moved));
    (next++)->array = std::move(array).storage();
  }
  static constexpr std::size_t count = 1;
};

template <class T>
struct Input<Exp<T>> {
  /// Converts as a host scalar does in an expression, so a value that does not fit is an error.
  struct type {
    type(const T& exact) : value(exact) {}
    template <HostNumber H>
      requires Primitive<T>
    type(H number) : value(from_bits<T>(host_bits<T>(number))) {}
    template <HostNumber H>
      requires is_half<T>
    type(H number) : value(number) {}
    T value;
  };
  static Exp<T> trace(std::vector<Handle>& parameters) {
    Exprs leaves;
    for (const Type leaf : leaf_types<T>()) leaves.push_back(scalar_parameter(leaf));
    parameters.insert(parameters.end(), leaves.begin(), leaves.end());
    return from_leaves<T>(leaves);
  }
  static void pass(const type& scalar, Argument*& next) {
    for_each_leaf(scalar.value, [&](auto leaf) { (next++)->scalar = to_bits(leaf); });
  }
  static constexpr std::size_t count = leaf_count<T>;
};

template <class... Parameter>
auto arguments_of(typename Input<Parameter>::type&... values) {
  std::array<Argument, (Input<Parameter>::count + ... + 0)> arguments;
  [[maybe_unused]] Argument* next = arguments.data();
  (Input<Parameter>::pass(values, next), ...);
  return arguments;
}

} // namespace detail

/// What `compile` returns: call it with `Array`s and plain scalars of any size and value.
template <class Signature>
class Compiled;

template <class Result, class... Parameter>
class Compiled<Result(Parameter...)> {
public:
  template <class F>
  Compiled(const Backend& backend, F& f) {
    std::vector<detail::Handle> parameters;
    // Braces, because they are evaluated from left to right.
    std::tuple<Parameter...> traced{detail::Input<Parameter>::trace(parameters)...};
    program_ = detail::compile(backend, parameters, detail::output_exprs(std::apply(f, traced)));
  }

  /// An array that is moved in, and has no other holder, may be updated in place.
  typename detail::Outputs<Result>::type
  operator()(typename detail::Input<Parameter>::type... values) const {
    const auto arguments = detail::arguments_of<Parameter...>(values...);
    return detail::output_arrays<Result>(detail::call(*program_, arguments));
  }

  /// The same function, whose calls follow `options`. Nothing is planned or compiled again.
  [[nodiscard]] Compiled with(const RunOptions& options) const {
    Compiled steered = *this;
    steered.program_ = detail::with_options(*program_, options);
    return steered;
  }

  [[nodiscard]] const detail::CompiledProgram& program() const { return *program_; }

private:
  detail::CopyOnMove<std::shared_ptr<const detail::CompiledProgram>> program_;
};

namespace detail {
template <class Result, class... Parameter>
Compiled<std::remove_cvref_t<Result>(std::remove_cvref_t<Parameter>...)>
    compiled_type(std::function<Result(Parameter...)>);
} // namespace detail

/// Evaluates an `Acc` to an `Array`, and several, or a tuple of them, to a tuple of `Array`s.
template <class X, class... More>
auto run(const Backend& backend, const X& first, const More&... more) {
  if constexpr (sizeof...(More) == 0) {
    return detail::output_arrays<X>(detail::run(backend, detail::output_exprs(first)));
  } else {
    return weft::run(backend, std::tie(first, more...));
  }
}

template <class X, class... More>
  requires(!std::is_same_v<X, Backend>)
auto run(const X& first, const More&... more) {
  return weft::run(default_backend(), first, more...);
}

/// The plan that `run` would follow. Nothing is run.
template <class X, class... More>
Plan explain(const Backend& backend, const X& first, const More&... more) {
  return detail::explain(backend, detail::output_exprs(std::tie(first, more...)));
}

template <class X, class... More>
  requires(!std::is_same_v<X, Backend>)
Plan explain(const X& first, const More&... more) {
  return weft::explain(default_backend(), first, more...);
}

/// Traces and plans `f` now, so that calls of the result do neither. What `f` captures is read
/// now: a value that changes between calls must be a parameter.
template <class F>
auto compile(const Backend& backend, F f) {
  static_assert(
      requires { std::function(f); },
      "weft: compile needs each parameter's type written out, as Acc<…> or Exp<…>, not auto");
  return decltype(detail::compiled_type(std::function(f)))(backend, f);
}

template <class F>
auto compile(F f) {
  return weft::compile(default_backend(), std::move(f));
}

} // namespace weft
