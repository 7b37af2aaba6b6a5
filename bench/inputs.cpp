#include "inputs.hpp"

#include <algorithm>
#include <cmath>

#include "arrays.hpp"

namespace bench {
namespace {

std::int64_t scaled_side(double full_side, double scale) {
  return 16 * std::max(4L, std::lround(full_side * std::sqrt(scale) / 16));
}

} // namespace

Inputs::Inputs(const weft::Backend& backend, double scale)
    : is_for_gpu(backend.name() == "ptx" || backend.name() == "opencl"), scale(scale),
      side(scaled_side(is_for_gpu ? 16384 : 8192, scale)), n(side * side),
      bodies(is_for_gpu ? 4 * side : side) {}

const weft::Vector<float>& Inputs::reals(std::size_t which) {
  auto& made = reals_.at(which);
  if (!made) made = uniform<float>(n, -1, 1);
  return *made;
}

const weft::Vector<float>& Inputs::wholes() {
  if (!wholes_) wholes_ = random_wholes(n);
  return *wholes_;
}

const weft::Vector<std::uint8_t>& Inputs::octets() {
  const Draws draws;
  if (!octets_) octets_ = tabulate<std::uint8_t>(4 * n, [&](auto i) { return draws.bits(i); });
  return *octets_;
}

weft::Vector<float> random_wholes(std::int64_t count) {
  const Draws draws;
  return tabulate<float>(count,
                         [&](auto i) { return static_cast<int>(draws.between(0, 7, i)) - 3; });
}

} // namespace bench
