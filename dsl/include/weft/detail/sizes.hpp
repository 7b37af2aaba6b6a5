// For a library that works out shapes while it builds a program, as an importer of models does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/detail/build.hpp>

namespace weft::detail {

/// Of a scalar, or of an array's first leaf.
WEFT_API Type type_in(const Handle& value);

/// The value of a short formula over literals. There is none if it fails.
WEFT_API std::optional<Bits> constant_value(const Expr& formula);

/// An `I64` as a number times other values.
struct Factors {
  std::int64_t number = 1;
  Exprs others = {};
};
/// Of the product of `values`. A long product is not taken apart to the end.
WEFT_API Factors factors_of(const Exprs& values);

/// `value`, or a `ShapeError` unless `holds`. `format` lasts for good, and has `{s}` for each
/// shape.
WEFT_API Expr require_shape(Origin origin, const Expr& holds, const Expr& value, const char* format,
                            const std::vector<Exprs>& shapes);

/// The inverse of `position_in`.
WEFT_API Exprs index_at(const Expr& position, const Exprs& extents);

/// A name for an `Origin`. Plans are found by its address, so equal texts give the same one.
WEFT_API const char* interned(const std::string& name);

} // namespace weft::detail
