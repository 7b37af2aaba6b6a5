// Weft's names among the user's and the standard's. What stands outside the cases must compile.
#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>
#include <type_traits>

#define I std::complex<float>(0, 1) // <complex.h> defines it too, but only with GNU extensions.
#include <weft/weft.hpp>

static_assert(I.imag() == 1, "the macro outlives Weft's headers");

using namespace weft;

struct Point {
  float x;
};
WEFT_STRUCT(Point, x);

struct Own {};
Own norm(const Acc<Vector<float>>& v);
Own max(const Acc<Vector<float>>& v);

static_assert(std::is_same_v<decltype(norm(Vector<float>())), Own>);
static_assert(std::is_same_v<decltype(max(Vector<float>())), Own>);

// Argument-dependent lookup finds these from inside Weft's templates.
template <class T>
Own lift(const T& value);
template <class T>
Own opened(const T& value);

auto choose_points(const Acc<Vector<Point>>& points) {
  return map([](auto p) { return cond(p.x > 0, std::tuple{p, 1}, std::tuple{p, 2}); }, points);
}

template <class Real, class Int>
void call_beside_the_standard(const Real& x, const Int& n) {
  using namespace std;
  std::ignore = tuple{min(x, x), max(x, x),      clamp(x, x, x), abs(x),  polar(x, x),
                      pow(x, x), hypot(x, x, x), lerp(x, x, x),  isnan(x)};
  std::ignore = tuple{gcd(n, n), lcm(n, 6), popcount(n), rotl(n, 1), bit_cast<float>(n)};
}

void misuse_names(const Acc<Vector<float>>& floats, const Acc<Vector<int>>& ints) {
  call_beside_the_standard(floats, ints);
  call_beside_the_standard(floats(0), ints(0));
#ifdef FUNCTION_ARITY // no matching function for call to 'sqrt
  sqrt(floats, floats);
#endif
}
