// A butterfly of composite size is split as by Cooley and Tukey. One of an odd prime size pairs
// each value with its mirror image, which halves the products.
//
// Roots of unity are computed where they are needed, and not kept in tables. Their angles are exact
// fractions of a turn, so the reduction to an octant is exact, and a short series is enough.
#include "jit/skeleton/butterfly.hpp"

#include <cmath>
#include <numbers>

namespace weft::jit {
namespace {

Reg negated(Reg x) { return x.builder->apply(Op::Neg, {x}); }
Reg multiply_add(Reg a, Reg b, Reg c) { return c + binary(Op::FusableMul, a, b); }

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Complex times_minus_i(Complex z) { return {z.imaginary, negated(z.real)}; }

/// Of a fraction of a turn, clockwise.
Complex constant_root(Reg model, std::size_t part, std::size_t whole) {
  const long double angle = -2 * std::numbers::pi_v<long double> * static_cast<long double>(part) /
                            static_cast<long double>(whole);
  return {real_like(model, static_cast<double>(std::cos(angle))),
          real_like(model, static_cast<double>(std::sin(angle)))};
}

Complex rotated(Complex z, std::size_t part, std::size_t whole) {
  for (; 4 * part >= whole && whole % 4 == 0; part -= whole / 4) z = times_minus_i(z);
  return part == 0 ? z : z * constant_root(z.real, part, whole);
}

Complexes of_odd_prime(const Complexes& values) {
  const std::size_t size = values.size();
  Complexes results(size, values.front());
  Complexes sums(size / 2 + 1);
  Complexes differences(size / 2 + 1);
  for (std::size_t j = 1; j <= size / 2; ++j) {
    sums[j] = values[j] + values[size - j];
    differences[j] = times_minus_i(values[size - j] - values[j]);
    results[0] = results[0] + sums[j];
  }
  for (std::size_t k = 1; k <= size / 2; ++k) {
    Complex even = values.front();
    Complex odd;
    for (std::size_t j = 1; j <= size / 2; ++j) {
      const auto [cosine, sine] = constant_root(even.real, j * k % size, size);
      const auto [x, y] = differences[j];
      even = {multiply_add(sums[j].real, cosine, even.real),
              multiply_add(sums[j].imaginary, cosine, even.imaginary)};
      odd = j == 1 ? Complex{x * sine, y * sine}
                   : Complex{multiply_add(x, sine, odd.real), multiply_add(y, sine, odd.imaginary)};
    }
    results[k] = even + odd;
    results[size - k] = even - odd;
  }
  return results;
}

/// The sum of (-1)^k `square`^(k - 1) / (2 k + `offset`)!, for k from 1 to `terms`.
Reg series(Reg square, int offset, int terms) {
  const auto coefficient = [&](int k) {
    return real_like(square, (k % 2 == 0 ? 1 : -1) / std::tgamma(2 * k + offset + 1));
  };
  Reg sum = coefficient(terms);
  for (int k = terms - 1; k != 0; --k) sum = multiply_add(sum, square, coefficient(k));
  return sum;
}

} // namespace

Reg real_like(Reg model, double value) {
  return model.builder->constant(model.type, ir::float_bits(model.type, value));
}

Complex operator*(Complex a, Complex b) {
  return {multiply_add(a.real, b.real, negated(a.imaginary * b.imaginary)),
          multiply_add(a.real, b.imaginary, a.imaginary * b.real)};
}

Complex conjugate(Complex z) { return {z.real, negated(z.imaginary)}; }

Complex unit_root(Type type, Reg part, Reg whole) {
  Builder& b = *part.builder;
  const auto number = [&](double value) { return real_like(part, value); };
  const Reg nearest = b.apply(Op::Rint, {part * (number(4) / whole)});
  const Reg rest = b.apply(Op::Fma, {nearest, whole * number(-0.25), part});
  const Reg angle = b.cast(type, rest * (number(2 * std::numbers::pi) / whole));
  const Reg square = angle * angle;
  const int terms = type == Type::F32 ? 4 : 8;
  const Reg sine = multiply_add(angle * square, series(square, 1, terms), angle);
  const Reg cosine = multiply_add(square, series(square, 0, terms + 1), real_like(angle, 1));

  const Reg quarters = b.cast(type, nearest);
  const auto distance_from = [&](double middle) {
    return b.apply(Op::Abs, {quarters - real_like(angle, middle)});
  };
  const Reg one = real_like(angle, 1);
  const Reg is_odd = distance_from(2) == one;
  const Reg x = b.select(is_odd, sine, cosine);
  const Reg y = b.select(is_odd, cosine, sine);
  return {b.select(distance_from(1.5) < one, negated(x), x),
          b.select(distance_from(2.5) < one, y, negated(y))};
}

Complex unit_root(Type type, Reg part, std::int64_t whole) {
  Builder& b = *part.builder;
  const Reg real = b.cast(whole <= 1 << 22 ? type : Type::F64,
                          whole <= INT32_MAX ? b.cast(Type::I32, part) : part);
  return unit_root(type, real, real_like(real, static_cast<double>(whole)));
}

Complexes butterfly(const Complexes& values) {
  const std::size_t size = values.size();
  if (size == 1) return values;
  if (size == 2) return {values[0] + values[1], values[0] - values[1]};
  std::size_t outer = size > 4 && size % 4 == 0 ? 4 : 2;
  while (size % outer != 0) ++outer;
  if (outer == size) return of_odd_prime(values);

  const std::size_t inner = size / outer;
  std::vector<Complexes> parts(outer);
  for (std::size_t j = 0; j != size; ++j) parts[j % outer].push_back(values[j]);
  for (Complexes& part : parts) part = butterfly(part);
  Complexes results(size);
  for (std::size_t k = 0; k != inner; ++k) {
    Complexes across;
    for (std::size_t j = 0; j != outer; ++j) across.push_back(rotated(parts[j][k], j * k, size));
    across = butterfly(across);
    for (std::size_t j = 0; j != outer; ++j) results[k + j * inner] = across[j];
  }
  return results;
}

} // namespace weft::jit
