#pragma once

#include <cstdint>
#include <functional>

#include <weft/weft.hpp>

namespace weft::test {

/// Runs a scan, whose threads wait for each other, a filter and a histogram, all large enough to be
/// shared out. Each `variety` has kernels of its own.
inline bool computes_correctly(const Backend& backend, int variety) {
  constexpr std::int64_t size = 1 << 20;
  auto ones = compute(fill(shape(size), 1));
  for (int k = 0; k != variety; ++k) ones = ones * ones;
  const auto counting = scanl1(std::plus{}, ones);
  const auto evens = filter([](const Exp<int>& x) { return x % 2 == 0; }, counting);
  const auto bins = scatter(std::plus{}, evens % 4, fill(shape(4), 0), 1);
  const auto [total, counts] = run(backend, sum(cast<std::int64_t>(counting)), bins);
  return total() == size * (size + 1) / 2 && counts == Vector<int>{1 << 18, 0, 1 << 18, 0};
}

} // namespace weft::test
