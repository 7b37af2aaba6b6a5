// Checks of derivatives against central differences.
#pragma once

#include <functional>

#include "tests/support/check.hpp"

namespace weft::test {

using Reals = Acc<Vector<double>>;
using RealFunction = std::function<Reals(const Reals&)>;

/// Numbers between 0.25 and 1.25 that look random.
Vector<double> some_reals(std::int64_t size, int variety = 0);

/// No element of `found` is further from `expected` than `tolerance` times one plus its size.
void check_close(const Reals& found, const std::vector<double>& expected, double tolerance = 1e-12,
                 Location where = Location::current());

/// Both modes give what differences of `f` do at `x`, in every element. If `order` is 2, so do the
/// derivatives of both.
void check_slopes(const RealFunction& f, const Vector<double>& x, int order = 1,
                  Location where = Location::current());

/// The same for a function of an array of these extents, with a real result of any rank.
template <std::size_t R, class F>
void check_slopes(const std::int64_t (&extents)[R], F f, int order = 1, // NOLINT(*-avoid-c-arrays)
                  Location where = Location::current()) {
  const std::array own = std::to_array(extents);
  std::int64_t size = 1;
  for (const std::int64_t extent : own) size *= extent;
  check_slopes([&](const Reals& x) { return flatten(f(reshape(shape(own), x))); }, some_reals(size),
               order, where);
}

} // namespace weft::test
