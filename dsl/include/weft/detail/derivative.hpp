// The untyped side of differentiation. A scalar travels as an array of rank 0.
#pragma once

#include <cstdint>

#include <weft/detail/algorithms.hpp>

namespace weft::detail {

enum class DerivativeMode : std::uint8_t { Forward, Reverse, Jacobian };

/// `results`, which are a function of `parameters`, for `arguments`; and then their derivatives.
WEFT_API ArrayExprs differentiate(Origin origin, DerivativeMode mode, ArrayExprs parameters,
                                  ArrayExprs arguments, const ArrayExprs& results,
                                  ArrayExprs seeds);
/// The adjoint that a gradient starts from.
WEFT_API ArrayExpr unit_seed(Origin origin, Type type);

/// `derivative`, in which one leaf is that of `array`, and says whether `count` more have values.
WEFT_API ArrayExpr with_flag(Origin origin, const ArrayExpr& derivative, const ArrayExpr& array,
                             std::size_t flag, std::size_t count);

WEFT_API Exprs stop_gradient(Exprs leaves);
WEFT_API ArrayExpr stop_gradient(Origin origin, const ArrayExpr& array);

/// Arrays of the same values, which nothing else reads.
WEFT_API ArrayExprs copies_of(Origin origin, const ArrayExprs& arrays);
/// `body`, which is a function of `copies` of the arguments. Its reverse rule is `pulled`, a
/// function of parameters for the results and then for their adjoints.
WEFT_API ArrayExprs with_custom_rule(Origin origin, ArrayExprs arguments, ArrayExprs copies,
                                     ArrayExprs body, ArrayExprs given, const ArrayExprs& pulled);

} // namespace weft::detail
