#include "arrays.hpp"

#include <bit>
#include <random>

namespace bench {

Draws::Draws() : seed_(std::random_device()()) { seed_ = bits(0); }

/// A shuffle would be serial. A Feistel network permutes the next power of four, and is applied
/// again until it lands inside.
weft::Vector<int> random_permutation(std::int64_t count) {
  const std::array<Draws, 4> rounds;
  const int half_width = (static_cast<int>(std::bit_width(std::uint64_t(count - 1))) + 1) / 2;
  const std::int64_t half_mask = (std::int64_t{1} << half_width) - 1;
  return tabulate<int>(count, [&](std::int64_t position) {
    do {
      for (const Draws& round : rounds) {
        const std::int64_t low = position & half_mask;
        const auto noise = static_cast<std::int64_t>(round.bits(low) & half_mask);
        position = low << half_width | ((position >> half_width) ^ noise);
      }
    } while (position >= count);
    return position;
  });
}

} // namespace bench
