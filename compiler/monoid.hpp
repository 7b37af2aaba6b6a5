// Recognises combining functions from their code, whatever C++ they were written in.
#pragma once

#include <optional>
#include <vector>

#include "compiler/kernel.hpp"

namespace weft::compiler {

/// A commutative operation on one leaf, and the value that it leaves every other unchanged by.
struct Monoid {
  Op op;
  Type type;
  Bits identity;
};
using Monoids = std::vector<Monoid>;

/// The monoid of each leaf, if `combine` treats each by one and by itself.
std::optional<Monoids> recognise_monoids(const Kernel& kernel);

/// Whether `combine` returns its left operand, so that a permute overwrites.
bool keeps_left(const Kernel& kernel);

} // namespace weft::compiler
