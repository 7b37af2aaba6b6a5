#pragma once

#include <complex>
#include <vector>

namespace weft::interpreter {

using Spectrum = std::vector<std::complex<long double>>;

/// The discrete Fourier transform, with a negative exponent and no scale.
Spectrum transformed(Spectrum row);

} // namespace weft::interpreter
