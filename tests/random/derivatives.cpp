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

struct Function {
  ArrayExprs parameters;
  ArrayExprs results;

  [[nodiscard]] ArrayExprs operator()(const ArrayExprs& x) const {
    ArrayExprs parts =
        detail::differentiate(origin, DerivativeMode::Forward, parameters, x, results, x);
    parts.resize(results.size());
    return parts;
  }
  [[nodiscard]] ArrayExprs derivative(DerivativeMode mode, const ArrayExprs& x,
                                      const ArrayExprs& seeds) const {
    const ArrayExprs parts = detail::differentiate(origin, mode, parameters, x, results, seeds);
    return {parts.begin() + std::ssize(results), parts.end()};
  }
  /// Weights for the results at `x`, as inputs.
  [[nodiscard]] ArrayExprs adjoints(const ArrayExprs& x) const {
    const ArrayExprs weights = moved((*this)(x));
    ArrayExprs inputs;
    for (const detail::StoragePtr& array : detail::run(interpreter(), weights)) {
      const auto& leaves = weights[inputs.size()]->signature.leaves;
      inputs.push_back(detail::input({leaves.begin(), leaves.end()}, array));
    }
    return inputs;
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
  if (!(std::abs(left - right) <= 10 * tolerance &&
        std::abs((left + right) / 2 - near) <= tolerance / 4))
    return;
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
  if (std::getenv("WEFT_TEST_VERBOSE") != nullptr) std::cout << draft.trace() << std::flush;
  INFO("the program:\n", draft.trace());

  if (seed % 4 == 0) {
    const ArrayExprs outer = detail::parameters_like(x);
    f = {outer, seed % 8 == 0 ? f.derivative(DerivativeMode::Forward, outer, moved(x))
                              : f.derivative(DerivativeMode::Reverse, outer, f.adjoints(x))};
  }

  const ArrayExprs tangents = f.derivative(DerivativeMode::Forward, x, moved(x));
  const ArrayExprs pulled = f.derivative(DerivativeMode::Reverse, x, f.adjoints(x));
  const Dot expected = dot_with_weights(interpreter(), tangents);
  if (!(expected.magnitude < 1e9)) return;
  on_each_backend([&](const Backend& backend) {
    for (const ArrayExprs* derivative : {&tangents, &pulled}) {
      const Dot found = dot_with_weights(backend, *derivative);
      INFO(std::string(derivative == &pulled ? "reverse: " : "forward: "), found.sum,
           ", expected: ", expected.sum);
      CHECK(std::abs(found.sum - expected.sum) <= 1e-7 * (1 + expected.magnitude));
    }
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
