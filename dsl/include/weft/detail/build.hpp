// What the typed surface calls to build the untyped IR. The templates have checked the types.
#pragma once

#include <cstdint>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>
#include <weft/detail/op.hpp>
#include <weft/detail/storage.hpp>
#include <weft/detail/type.hpp>

namespace weft::detail {

// Scalars.

/// A constant that is part of the program's structure.
WEFT_API Expr literal(Type type, Bits value);
/// The user's scalar: a literal until the same program comes back with another value.
WEFT_API Expr host_scalar(Type type, Bits value);
/// A host integer's bits in `type`; `ArithmeticError` if it does not fit.
WEFT_API Bits fit_integer(Type type, std::uint64_t value, bool is_signed);
/// The user's extent: always an argument of the kernels.
WEFT_API Expr host_extent(std::int64_t value);
/// Fresh parameters for a scalar function.
WEFT_API Exprs variables(const Types& types);
/// A fresh scalar parameter for a compiled function.
WEFT_API Expr scalar_parameter(Type type);

WEFT_API Expr apply(Op op, const Expr& a);
WEFT_API Expr apply(Op op, const Expr& a, const Expr& b);
WEFT_API Expr apply(Op op, const Expr& a, const Expr& b, const Expr& c);
WEFT_API Expr convert(Type type, const Expr& value);
WEFT_API Expr reinterpret(Type type, const Expr& value);
WEFT_API Exprs select(const Expr& condition, const Exprs& if_true, const Exprs& if_false);

/// What becomes of a `U64` of 2^63 or more, which a cast would make negative.
enum class Excess : std::uint8_t { IndexError, ShapeError, ArithmeticError, Saturate };
/// An integer of any type as an `I64`.
WEFT_API Expr index_from(const Expr& integer, Excess excess);

/// The final `state` of: for (state = initial; test; state = next).
WEFT_API Exprs repeat_while(Exprs state, Exprs initial, Expr test, Exprs next);
/// The final `state` of: for (state = initial, counter = first; counter < limit; ++counter).
WEFT_API Exprs repeat_for(Expr counter, Expr first, Expr limit, Exprs state, Exprs initial,
                          Exprs next);

// Arrays in scalar code.

WEFT_API Exprs extents_of(const ArrayExpr& array);
WEFT_API Expr size_of(const ArrayExpr& array);
/// The element at the user's index; `IndexError` outside the array.
WEFT_API Exprs read(Origin origin, const ArrayExpr& array, const Exprs& index);

// Index spaces.

/// The indices that an operation visits: one fresh variable for each extent.
struct Space {
  Exprs extents;
  Exprs index;
};

/// Over the user's extents; `ShapeError` if one is negative or their product overflows.
WEFT_API Space checked_space(Origin origin, const Exprs& extents);
/// Over the per-axis minimum of arrays of one rank.
WEFT_API Space common_space(const ArrayExprs& arrays);
/// Over the array of the highest rank; `ShapeError` unless the others match its trailing axes.
WEFT_API Space broadcast_space(Origin origin, const ArrayExprs& arrays);
/// The element at the trailing axes of a space made from this array, so with no check.
WEFT_API Exprs element_in(const Space& space, const ArrayExpr& array);
/// The row-major position of the space's index.
WEFT_API Expr position_in(const Space& space);

// Arrays.

/// A binary function on elements.
struct Combiner {
  Exprs left;
  Exprs right;
  Exprs result;
};

/// The function that applies `op` to each leaf. For a `Bool`, `Add` stands for `Or`.
WEFT_API Combiner leafwise(Op op, const Types& types);
/// The function that returns its left operand.
WEFT_API Combiner keep_left(const Types& types);

WEFT_API ArrayExpr input(const Types& types, StoragePtr storage);
WEFT_API ArrayExpr array_parameter(const Types& types, int rank);
WEFT_API ArrayExpr generate(Origin origin, Space space, Exprs element);
WEFT_API ArrayExpr compute(Origin origin, const ArrayExpr& array);
WEFT_API ArrayExpr convert_leaves(Origin origin, const ArrayExpr& array, const Types& types);
WEFT_API ArrayExpr reshape(Origin origin, const Exprs& extents, const ArrayExpr& array);
WEFT_API ArrayExpr flatten(Origin origin, const ArrayExpr& array);
WEFT_API ArrayExpr transpose(Origin origin, const ArrayExpr& array, int axis, int other_axis);
/// `combine` is associative. With no `seed`, an empty row is a `ShapeError`.
WEFT_API ArrayExpr fold(Origin origin, const ArrayExpr& array, int axis, Combiner combine,
                        Exprs seed);
/// Wherever in `space` `keep` holds, combines `element` (on the left) into `target`. `combine`
/// is associative and commutative, or keeps one operand.
WEFT_API ArrayExpr permute(Origin origin, const ArrayExpr& defaults, Space space, Exprs element,
                           Expr keep, Exprs target, Combiner combine);

} // namespace weft::detail
