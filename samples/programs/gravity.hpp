// Bodies that each pull on every other.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include <weft/weft.hpp>

namespace gravity {

struct Vec {
  double x;
  double y;
  double z;
};

struct Body {
  Vec position;
  Vec velocity;
  double mass;
};

} // namespace gravity

WEFT_STRUCT(gravity::Vec, x, y, z);
WEFT_STRUCT(gravity::Body, position, velocity, mass);

namespace gravity {

using namespace weft;

constexpr double time_step = 0.1;
/// Added to each squared distance, so that a body's pull on itself is zero.
constexpr double softening = 1e-9;

inline Exp<Vec> operator+(const Exp<Vec>& a, const Exp<Vec>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline Exp<Vec> operator-(const Exp<Vec>& a, const Exp<Vec>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline Exp<Vec> operator*(const Exp<double>& scale, const Exp<Vec>& a) {
  return {scale * a.x, scale * a.y, scale * a.z};
}

inline Exp<Vec> pull(const Exp<Body>& on, const Exp<Body>& from) {
  const Exp<Vec> d = from.position - on.position;
  const Exp<double> inverse = rsqrt(softening + d.x * d.x + d.y * d.y + d.z * d.z);
  return from.mass * inverse * inverse * inverse * d;
}

inline Acc<Vector<Body>> step(const Acc<Vector<Body>>& bodies) {
  const auto advance = [&](const Exp<Body>& body) {
    const Exp<Vec> acceleration =
        the(sum(map([&](const Exp<Body>& other) { return pull(body, other); }, bodies)));
    return Exp<Body>{body.position + time_step * body.velocity,
                     body.velocity + time_step * acceleration, body.mass};
  };
  return map(advance, bodies);
}

inline Acc<Vector<Body>> simulate(const Acc<Vector<Body>>& bodies, int steps) {
  return aiterate(steps, step, bodies);
}

/// The start that CFAL-bench gives them. Half of its masses are negative.
inline Vector<Body> at_rest(std::int64_t count) {
  std::vector<Body> bodies;
  for (double i = 0; std::ssize(bodies) != count; ++i)
    bodies.push_back({{std::sin(i), std::cos(i), std::tan(i)}, {}, std::sin(i + 1.1)});
  return Vector<Body>(bodies);
}

} // namespace gravity
