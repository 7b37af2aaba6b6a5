// Complex arithmetic and short Fourier transforms, as straight-line code.
#pragma once

#include <vector>

#include "jit/codegen/builder.hpp"

namespace weft::jit {

struct Complex {
  Reg real;
  Reg imaginary;
};
using Complexes = std::vector<Complex>;

Complex operator*(Complex a, Complex b);
Complex conjugate(Complex z);
Reg real_like(Reg model, double value);

/// exp(-2 pi i `part` / `whole`), in floats of `type`, within an ulp. The two are whole numbers in
/// floats that hold four times `whole` exactly, and 0 <= `part` <= `whole`.
Complex unit_root(Type type, Reg part, Reg whole);
/// The same for an integer.
Complex unit_root(Type type, Reg part, std::int64_t whole);

/// The transform of a few values.
Complexes butterfly(const Complexes& values);

} // namespace weft::jit
