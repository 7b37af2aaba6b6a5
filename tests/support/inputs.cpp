#include "tests/support/inputs.hpp"

#include <algorithm>
#include <tuple>

#include "tests/support/backends.hpp"

namespace weft::test {

int64_t capped(int64_t size) { return std::min(size, largest_size()); }

std::vector<int64_t> boundary_sizes(int64_t limit) {
  std::vector<int64_t> sizes{0, 1, 2, 3};
  for (const int64_t boundary : {8, 16, 32, 64, 128, 256, 1024, 4096})
    sizes.insert(sizes.end(), {boundary - 1, boundary, boundary + 1});
  sizes.insert(sizes.end(), {65'535, 65'537, 1'000'003});
  std::erase_if(sizes, [&](int64_t size) { return size > capped(limit); });
  return sizes;
}

std::vector<std::array<int64_t, 2>> matrix_shapes() {
  std::vector<std::array<int64_t, 2>> shapes{
      {0, 0},    {0, 5},     {5, 0},    {1, 1},    {1, 70},     {70, 1},     {2, 3},
      {7, 9},    {8, 8},     {17, 31},  {33, 16},  {100, 2},    {3, 257},    {65, 33},
      {1025, 3}, {129, 127}, {3, 4097}, {4097, 5}, {2, 70'001}, {70'001, 2}, {300, 513}};
  std::erase_if(shapes, [](const auto& shape) { return shape[0] * shape[1] > largest_size(); });
  return shapes;
}

uint64_t noise(int64_t position) {
  constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  auto bits = static_cast<uint64_t>(position) + 1;
  for (int round = 0; round != 3; ++round) {
    bits *= golden_ratio;
    bits ^= bits >> 31;
  }
  return bits;
}

Exp<int> collatz_steps(const Exp<int>& start) {
  using State = Exp<std::tuple<int, int>>;
  const auto goes_on = [](const State& state) { return get<0>(state) != 1; };
  const auto step = [](const State& state) {
    const auto [x, steps] = state;
    return std::tuple{cond(x % 2 == 0, x / 2, 3 * x + 1), steps + 1};
  };
  return get<1>(while_loop(goes_on, step, std::tuple{start, 0}));
}

} // namespace weft::test
