// Normalisations. The variance is that of the deviations from the mean, so nothing cancels.
#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

Expr inverse_deviation(Call& call, const Expr& variance) {
  return like(variance, 1) / compute(Op::Sqrt, variance + call.real("epsilon", 1e-5F));
}

/// The type of the statistics, as far as they are outputs.
Type stash_type(Call& call) {
  return type_with_code(call.integer("stash_type", 1), call.node().label);
}

/// The statistics of `x` along some axes. They are never worked out in less than its own type.
struct Moments {
  Moments(Call& call, const Tensor& x, const Axes& axes, bool is_centred = true)
      : x(x), type(stash_type(call) == Type::F64 ? Type::F64 : working(x.type())),
        over(call, x.shape, axes) {
    if (is_centred) mean = over.mean([&](const Exprs& at) { return cast(type, x(at)); });
    variance = over.mean([&](const Exprs& at) {
      const Expr each = deviation(at);
      return each * each;
    });
    scale = over.finish(type, false,
                        [&](const Exprs& at) { return inverse_deviation(call, variance(at)); });
  }

  [[nodiscard]] Expr deviation(const Exprs& at) const {
    return mean ? cast(type, x(at)) - (*mean)(over.kept(at)) : cast(type, x(at));
  }
  [[nodiscard]] Expr normalised(const Exprs& at) const {
    return cast(working(x.type()), deviation(at) * scale(over.kept(at)));
  }

  const Tensor& x;
  Type type;
  Reduction over;
  std::optional<Tensor> mean;
  Tensor variance;
  Tensor scale; ///< One over the standard deviation.
};

/// An operand with an element for each channel, in the first operand's working type.
Tensor per_channel(Call& call, std::size_t k, const Expr& channels) {
  const Tensor& given = call.input(k, floats);
  call.require(are_equal(given.shape, {channels}), "an input has shape {s}, and not {s}",
               {given.shape, {channels}});
  return call.convert(working(call.input(0).type()), given);
}

/// `element`, times the second operand and plus the third, for its channel.
Tensor scaled_by_channel(Call& call, const Tensor& x, const Call::Element& element) {
  const Tensor scale = per_channel(call, 1, x.shape[1]);
  const Tensor bias = per_channel(call, 2, x.shape[1]);
  return call.generate(x.type(), x.shape, [&](const Exprs& at) {
    return element(at) * scale({at[1]}) + bias({at[1]});
  });
}

Tensors normalise_batch(Call& call, const Tensor& x) {
  const double momentum = call.real("momentum", 0.9F);
  const Tensor mean = per_channel(call, 3, x.shape[1]);
  const Tensor variance = per_channel(call, 4, x.shape[1]);
  if (!call.flag("training_mode")) {
    const Tensor scale = call.generate(variance.type(), variance.shape, [&](const Exprs& at) {
      return inverse_deviation(call, variance(at));
    });
    return {scaled_by_channel(
        call, x, [&](const Exprs& at) { return (x(at) - mean({at[1]})) * scale({at[1]}); })};
  }
  Axes axes = axes_between(1, x.rank());
  axes[0] = 0;
  const Moments batch(call, x, axes);
  const auto running = [&](const Tensor& old, const Tensor& own) {
    return call.generate(call.input(3).type(), old.shape, [&](const Exprs& at) {
      return old(at) * momentum + cast(old.type(), own(at)) * (1 - momentum);
    });
  };
  return {scaled_by_channel(call, x, [&](const Exprs& at) { return batch.normalised(at); }),
          running(mean, *batch.mean), running(variance, batch.variance)};
}

/// A vector has one channel.
Tensors batch_normalisation(Call& call) {
  const Tensor& x = call.input(0, floats);
  call.require_rank(x, 1);
  if (x.rank() > 1) return normalise_batch(call, x);
  Tensors outputs = normalise_batch(call, reshaped(call, x, {x.shape[0], index(1)}));
  outputs[0] = reshaped(call, outputs[0], x.shape);
  return outputs;
}

Tensor instance_normalisation(Call& call) {
  const Tensor& x = call.input(0, floats);
  call.require_rank(x, 2);
  const Moments moments(call, x, axes_between(2, x.rank()));
  return scaled_by_channel(call, x, [&](const Exprs& at) { return moments.normalised(at); });
}

Tensor group_normalisation(Call& call) {
  const Tensor& x = call.input(0, floats);
  call.require_rank(x, 2);
  const Expr groups = index(call.required<std::int64_t>("num_groups"));
  call.require(groups > 0 && x.shape[1] % greatest(groups, 1) == 0,
               "its groups do not divide the channels of shape {s}", {x.shape});
  if (is_same(call.input(1).shape, {groups}) && known(x.shape[1] != groups) == 1)
    call.refuse("it has a scale for each group, as before operator set 21");
  const Tensor grouped =
      reshaped(call, x, joined({x.shape[0], groups, x.shape[1] / groups}, part(x.shape, 2)));
  const Moments moments(call, grouped, axes_between(2, grouped.rank()));
  const Tensor normalised = call.generate(working(x.type()), grouped.shape,
                                          [&](const Exprs& at) { return moments.normalised(at); });
  return scaled_by_channel(call, x, reshaped(call, normalised, x.shape));
}

template <bool IsCentred>
Tensors layer_normalisation(Call& call) {
  const Tensor& x = call.input(0, floats);
  const Tensor& scale = IsCentred ? call.input_like(1, x) : call.input(1, floats);
  const Tensor* bias = IsCentred && call.has(2) ? &call.input_like(2, x) : nullptr;
  call.require_stretches(scale.shape, x.shape);
  if (bias != nullptr) call.require_stretches(bias->shape, x.shape);
  const std::size_t first = call.axis(call.integer("axis", -1), x.rank());
  const Moments moments(call, x, axes_between(first, x.rank()), IsCentred);
  const Tensor y = call.generate(scale.type(), x.shape, [&](const Exprs& at) {
    const Expr scaled =
        cast(working(scale.type()), moments.normalised(at)) * scale.stretched(at, x.shape);
    return bias != nullptr ? scaled + bias->stretched(at, x.shape) : scaled;
  });
  if (!IsCentred) return {y};
  return {y, moments.over.finish(stash_type(call), true, *moments.mean),
          moments.over.finish(stash_type(call), true, moments.scale)};
}

} // namespace

Table normalisation_operators() {
  return {{"BatchNormalization", batch_normalisation},
          {"GroupNormalization", group_normalisation},
          {"InstanceNormalization", instance_normalisation},
          {"LayerNormalization", layer_normalisation<true>},
          {"RMSNormalization", layer_normalisation<false>}};
}

} // namespace weft::onnx
