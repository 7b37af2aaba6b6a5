// Each worker takes tasks from the front of its own share of the items, and then helps with the
// others' shares. So it reads one long stream, and a stencil finds its last rows in the cache.
#include "backend-llvm-cpu/workers.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include <boost/container/small_vector.hpp>

#include "dsl/src/run/float_mode.hpp"
#include "jit/codegen/abi.hpp"
#include "jit/runtime/processor.hpp"

namespace weft::cpu {
namespace {

struct Share {
  std::int64_t next = 0;
  std::int64_t limit = 0;
  std::array<char, 48> rest_of_cache_line{};
};
using Shares = boost::container::small_vector<Share, 16>;

Shares shares_of(Division division) {
  Shares shares(division.is_in_order ? 1 : division.workers);
  const std::int64_t length =
      jit::round_up(jit::divide_up(division.items, std::ssize(shares)), division.grain);
  std::int64_t first = 0;
  for (Share& share : shares) {
    share = {first, std::min(first + length, division.items)};
    first = share.limit;
  }
  return shares;
}

} // namespace

void Workers::run(void* entry, const ir::Bits* words, Division division) const {
  const auto kernel = reinterpret_cast<Entry>(entry);
  if (division.workers == 1) {
    const ir::DefaultFloatMode mode;
    if (division.items != 0) kernel(words, 0, division.items, 0);
    jit::order_streaming_stores();
    return;
  }
  const std::int64_t grain = division.grain;
  Shares shares = shares_of(division);
  const auto work = [&](int worker) {
    const ir::DefaultFloatMode mode;
    for (std::size_t k = 0; k != shares.size(); ++k) {
      Share& share = shares[(worker + k) % shares.size()];
      const std::atomic_ref next(share.next);
      // Reading alone leaves the line in every cache.
      if (k != 0 && next.load(std::memory_order_relaxed) >= share.limit) continue;
      for (std::int64_t begin = next.fetch_add(grain); begin < share.limit;
           begin = next.fetch_add(grain))
        kernel(words, begin, std::min(begin + grain, share.limit), worker);
    }
    jit::order_streaming_stores();
  };
  // A kernel that spins waits only for items that are already running.
  threads_.share(division.workers, std::cref(work));
}

} // namespace weft::cpu
