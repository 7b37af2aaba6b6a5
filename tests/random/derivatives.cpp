// On random programs, checks that dy · jvp(dx) equals vjp(dy) · dx on each back end, and that it is
// what differences give on the interpreter. Some of the programs are derivatives themselves. The
// settings are those of programs.cpp.
#include <cmath>
#include <iostream>

#include "dsl/src/ir/ir.hpp"
#include "tests/random/draft.hpp"
#include "tests/random/seeds.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/check.hpp"

namespace weft::test::random {
namespace {

using detail::ArrayExprs, detail::DerivativeMode;

/// An array like `model`, with `real(leaf, weight)` for each double. The weights look random.
ArrayExpr
reweighted(const ArrayExpr& model, int number,
           const std::function<Exp<double>(const Exp<double>&, const Exp<double>&)>& real) {
  const Space space = detail::common_space({model});
  Exprs element = detail::element_in(space, model);
  for (int leaf = 0; leaf != std::ssize(element); ++leaf) {
    const Index key = Index(detail::position_in(space)) * 7 + 31 * leaf + 101 * number;
    if (element[leaf]->type() == Type::F64)
      element[leaf] =
          real(Exp<double>(element[leaf]), cast<double>(key * key % 1009) / 500 - 0.9).expr();
  }
  return detail::generate(origin, space, element);
}

/// Only doubles count in a `Dot`, so a seed must be zero in any other float.
ArrayExprs only_doubles(ArrayExprs seeds) {
  for (ArrayExpr& seed : seeds) {
    const Space space = detail::common_space({seed});
    Exprs element = detail::element_in(space, seed);
    for (Expr& leaf : element)
      if (leaf->type() != Type::F64) leaf = detail::literal(leaf->type(), 0);
    seed = detail::generate(origin, space, element);
  }
  return seeds;
}

/// `arrays` plus `step` times their weights; or, with no step, just the weights.
ArrayExprs moved(const ArrayExprs& arrays, std::optional<double> step = {}) {
  ArrayExprs all;
  for (const ArrayExpr& array : arrays) {
    all.push_back(
        reweighted(array, static_cast<int>(all.size()), [&](const auto& x, const auto& weight) {
          return step ? x + *step * weight : weight;
        }));
  }
  return all;
}

/// Of the products of doubles with their weights.
struct Dot {
  double sum = 0;
  double magnitude = 0;
};

Dot dot_with_weights(const Backend& backend, const ArrayExprs& arrays) {
  ArrayExprs products;
  for (const ArrayExpr& array : arrays)
    products.push_back(reweighted(array, static_cast<int>(products.size()), std::multiplies{}));
  const detail::Results results = detail::run(backend, products);
  Dot dot;
  for (std::size_t k = 0; k != arrays.size(); ++k) {
    for (std::size_t leaf = 0; leaf != arrays[k]->signature.leaves.size(); ++leaf) {
      if (arrays[k]->signature.leaves[leaf] != Type::F64) continue;
      const auto* data = static_cast<const double*>(detail::host_data(*results[k], leaf));
      for (const double term : std::span(data, results[k]->size))
        dot = {dot.sum + term, dot.magnitude + std::abs(term)};
    }
  }
  return dot;
}

ArrayExprs inputs_like(const ArrayExprs& models, const detail::Results& arrays) {
  ArrayExprs inputs;
  for (const detail::StoragePtr& array : arrays) {
    const auto& leaves = models[inputs.size()]->signature.leaves;
    inputs.push_back(detail::input({leaves.begin(), leaves.end()}, array));
  }
  return inputs;
}

struct Function {
  ArrayExprs parameters;
  ArrayExprs results;

  /// On the interpreter.
  [[nodiscard]] ArrayExprs operator()(const ArrayExprs& x) const {
    std::vector<detail::Argument> arguments;
    for (const detail::StoragePtr& array : detail::run(interpreter(), x))
      arguments.push_back({array});
    const auto compiled =
        detail::compile(interpreter(), {parameters.begin(), parameters.end()}, results);
    return inputs_like(results, detail::call(*compiled, arguments));
  }
  /// The results, and their derivatives.
  [[nodiscard]] std::pair<ArrayExprs, ArrayExprs>
  derivative(DerivativeMode mode, const ArrayExprs& x, const ArrayExprs& seeds) const {
    const ArrayExprs parts = detail::differentiate(origin, mode, parameters, x, results, seeds);
    const auto middle = parts.begin() + std::ssize(results);
    return {{parts.begin(), middle}, {middle, parts.end()}};
  }
};

/// Where the two sides disagree, or two steps do, the function has a corner or too much noise.
void check_differences(const Function& f, const ArrayExprs& x, Dot slope) {
  const auto at = [&](double step) { return dot_with_weights(interpreter(), f(moved(x, step))); };
  constexpr double step = 1e-6;
  const Dot middle = at(0);
  const double right = (at(step).sum - middle.sum) / step;
  const double left = (middle.sum - at(-step).sum) / step;
  const double near = (at(step / 3).sum - at(-step / 3).sum) / (2 * step / 3);
  const double tolerance = 1e-5 * (slope.magnitude + 1) + 1e-8 * middle.magnitude;
  const bool is_smooth = std::abs(left - right) <= 10 * tolerance &&
                         std::abs((left + right) / 2 - near) <= tolerance / 4;
  if (!is_smooth) return;
  INFO("differences: ", near, ", forward mode: ", slope.sum);
  CHECK(std::abs(near - slope.sum) <= tolerance);
}

void check_derivatives(std::uint64_t seed) {
  Draft draft(seed, 0, Passing::Varied);
  const Types types = draft.any_types();
  draft.add_input(types, draft.any_extents(draft.dice.between(1, 3)));
  Function f;
  for (const AnyAcc& result : complete(draft)) f.results.push_back(result.expr);
  ArrayExprs x;
  for (const detail::Handle& parameter : draft.parameters()) {
    const auto& leaves = parameter->signature.leaves;
    f.parameters.push_back(ArrayExpr(parameter.get()));
    x.push_back(detail::input({leaves.begin(), leaves.end()}, draft.arguments()[x.size()].array));
  }
  if (std::getenv("WEFT_TEST_VERBOSE") != nullptr) {
    const ArrayExprs y = f.derivative(DerivativeMode::Forward, x, x).first;
    std::cout << draft.trace() << detail::explain(interpreter(), y).source() << std::flush;
  }
  INFO("the program:\n", draft.trace());

  if (seed % 4 == 0) {
    const ArrayExprs outer = detail::parameters_like(x);
    const bool is_forward = seed % 8 == 0;
    const auto mode = is_forward ? DerivativeMode::Forward : DerivativeMode::Reverse;
    f = {outer, f.derivative(mode, outer, moved(is_forward ? x : f(x))).second};
  }

  const ArrayExprs y = f(x);
  const auto forward = f.derivative(DerivativeMode::Forward, x, moved(x));
  const auto reverse = f.derivative(DerivativeMode::Reverse, x, only_doubles(moved(y)));
  const Dot value = dot_with_weights(interpreter(), y);
  const Dot expected = dot_with_weights(interpreter(), forward.second);
  if (!(value.magnitude + expected.magnitude < 1e9)) return;
  const auto check_dot = [](const Backend& backend, const std::string& what,
                            const ArrayExprs& arrays, Dot wanted) {
    const double found = dot_with_weights(backend, arrays).sum;
    INFO(what, ": ", found, ", expected: ", wanted.sum);
    CHECK(std::abs(found - wanted.sum) <= 1e-7 * (1 + wanted.magnitude));
  };
  check_dot(interpreter(), "jvp's value", forward.first, value);
  check_dot(interpreter(), "vjp's value", reverse.first, value);
  on_each_backend([&](const Backend& backend) {
    check_dot(backend, "forward mode", forward.second, expected);
    check_dot(backend, "reverse mode", reverse.second, expected);
  });
  try {
    check_differences(f, x, expected);
  } catch (const ShapeError&) {
    CHECK(seed % 4 == 0); // A step has changed the shapes that the inner adjoints have.
  }
}

} // namespace

TEST_CASE("both modes agree on random programs, and agree with differences") {
  for_each_seed(100, check_derivatives);
}

} // namespace weft::test::random
