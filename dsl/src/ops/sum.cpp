// `sum` adds `Half`s as floats and checked integers in 64 bits, and then narrows the totals.
#include <weft/detail/sum.hpp>

#include "dsl/src/ir/notation.hpp"

namespace weft::detail {
namespace {

/// The complaint about a total that does not fit, or null if the type's sums are modular.
const char* overflow_of(Type type) {
  switch (type) {
    case Type::I8: return "the total {} does not fit i8; widen the elements with cast<T>";
    case Type::I16: return "the total {} does not fit i16; widen the elements with cast<T>";
    case Type::I32: return "the total {} does not fit i32; widen the elements with cast<T>";
    case Type::U8: return "the total {} does not fit u8; widen the elements with cast<T>";
    case Type::U16: return "the total {} does not fit u16; widen the elements with cast<T>";
    default: return nullptr;
  }
}

Expr checked_total(Origin origin, Type type, const Expr& total) {
  const Expr narrow = convert(type, total);
  return require(origin, convert(Type::I64, narrow) == total, narrow,
                 {ir::ErrorKind::Arithmetic, overflow_of(type)}, {total});
}

} // namespace

ArrayExpr sum(Origin origin, const ArrayExpr& array, int axis, const Types& types) {
  Types wide = types;
  for (Type& type : wide) {
    if (overflow_of(type) != nullptr) type = Type::I64;
    if (type == Type::F16) type = Type::F32;
  }
  const auto narrow = [&](std::size_t leaf, const Expr& total) {
    return overflow_of(types[leaf]) != nullptr ? checked_total(origin, types[leaf], total)
                                               : convert(types[leaf], total);
  };
  const ArrayExpr terms = wide == types_of(array) ? array : convert_leaves(origin, array, wide);
  const ArrayExpr totals = fold(origin, terms, axis, leafwise(Op::Add, wide), zeros(wide));
  return wide == types ? totals : map_leaves(origin, totals, narrow);
}

} // namespace weft::detail
