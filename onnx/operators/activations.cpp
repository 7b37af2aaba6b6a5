// Activations. Each chooses between arms, where `max` would do, so that its slope at a kink is the
// one that the frameworks give.
#include <numbers>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

Expr relu(const Expr& x) { return pick(x <= 0, like(x, 0), x); }
Expr leaky(const Expr& x, const Expr& slope) { return pick(x > 0, x, x * slope); }
Expr sigmoid(const Expr& x) { return like(x, 1) / (compute(Op::Exp, -x) + 1); }
Expr softsign(const Expr& x) { return x / (compute(Op::Abs, x) + 1); }

/// The exponent is never positive, so nothing overflows.
Expr softplus(const Expr& x) {
  return relu(x) + compute(Op::Log1p, compute(Op::Exp, pick(x <= 0, x, -x)));
}

Expr mish(const Expr& x) { return x * compute(Op::Tanh, softplus(x)); }

Expr hard_sigmoid(const Expr& x, double alpha, double beta) {
  const Expr line = relu(x * alpha + beta);
  return pick(line >= 1, like(x, 1), line);
}

Expr hard_swish(const Expr& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }

template <Expr (*F)(const Expr&), const Kinds& Allowed = floats>
Tensor plain(Call& call) {
  return map(call, Allowed, F);
}

/// With the attribute `alpha`.
Tensor with_alpha(Call& call, double otherwise, Expr (*f)(const Expr&, double)) {
  const double alpha = call.real("alpha", otherwise);
  return map(call, floats, [&](const Expr& x) { return f(x, alpha); });
}

Expr elu(const Expr& x, double alpha) { return pick(x > 0, x, compute(Op::Expm1, x) * alpha); }

Expr celu(const Expr& x, double alpha) {
  return pick(x > 0, x, compute(Op::Expm1, x / alpha) * alpha);
}

Expr leaky_relu(const Expr& x, double alpha) { return leaky(x, like(x, alpha)); }
Expr swish(const Expr& x, double alpha) { return x * sigmoid(x * alpha); }
Expr thresholded(const Expr& x, double alpha) { return pick(x > alpha, x, like(x, 0)); }

Tensor selu(Call& call) {
  const double alpha = call.real("alpha", 1.67326319217681884765625);
  const double gamma = call.real("gamma", 1.05070102214813232421875);
  return map(call, floats, [&](const Expr& x) { return elu(x, alpha) * gamma; });
}

Tensor hard_sigmoid_of(Call& call) {
  const double alpha = call.real("alpha", 0.2);
  const double beta = call.real("beta", 0.5);
  return map(call, floats, [&](const Expr& x) { return hard_sigmoid(x, alpha, beta); });
}

Tensor gelu(Call& call) {
  using std::numbers::sqrt2;
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == "none";
  return map(call, floats, [&](const Expr& x) {
    const Expr odd =
        is_exact
            ? compute(Op::Erf, x * (sqrt2 / 2))
            : compute(Op::Tanh, (x + x * x * x * 0.044715) * (sqrt2 * std::numbers::inv_sqrtpi));
    return x * 0.5 * (odd + 1);
  });
}

Tensor prelu(Call& call) {
  const Tensor& x = call.input(0, numbers);
  const Tensor& slope = call.input_like(1, x);
  call.require_stretches(slope.shape, x.shape);
  return call.generate(x.type(), x.shape,
                       [&](const Exprs& at) { return leaky(x(at), slope.stretched(at, x.shape)); });
}

Tensor shrink(Call& call) {
  const double bias = call.real("bias", 0);
  const double limit = call.real("lambd", 0.5);
  return map(call, numbers, [&](const Expr& given) {
    const Expr x = as_real(given);
    return pick(x < -limit, x + bias, pick(x > limit, x - bias, like(x, 0)));
  });
}

} // namespace

Table activation_operators() {
  return {
      {"Celu", [](Call& call) { return with_alpha(call, 1, celu); }},
      {"Elu", [](Call& call) { return with_alpha(call, 1, elu); }},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid_of},
      {"HardSwish", plain<hard_swish>},
      {"LeakyRelu", [](Call& call) { return with_alpha(call, 0.01, leaky_relu); }},
      {"Mish", plain<mish>},
      {"PRelu", prelu},
      {"Relu", plain<relu, numbers>},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", plain<sigmoid>},
      {"Softplus", plain<softplus>},
      {"Softsign", plain<softsign>},
      {"Swish", [](Call& call) { return with_alpha(call, 1, swish); }},
      {"ThresholdedRelu", [](Call& call) { return with_alpha(call, 1, thresholded); }},
  };
}

} // namespace weft::onnx
