#include "parallel.hpp"

#include <algorithm>
#include <thread>
#include <vector>

namespace bench {

void in_parallel(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work) {
  const std::int64_t cores = std::max(1U, std::thread::hardware_concurrency());
  const std::int64_t pieces = std::min(count, cores);
  std::vector<std::jthread> threads;
  for (std::int64_t piece = 0; piece != pieces; ++piece)
    threads.emplace_back(
        [&, piece] { work(count * piece / pieces, count * (piece + 1) / pieces); });
}

} // namespace bench
