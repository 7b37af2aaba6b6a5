// What the tests of <weft/mpi.hpp> share. Every rank runs every test.
#pragma once

#include <weft/mpi.hpp>

#include "tests/support/test.hpp"

namespace weft::test {

/// What each rank computes on.
const Backend& own_backend();
/// Of all the ranks.
const mpi::World& world();

/// The rank's rows of `array`, where the first ranks start at `starts` and any others have none.
/// With too few ranks, the last has the rest.
template <class T, int R>
mpi::Sharded<T, R> cut_at(const Array<T, R>& array, std::vector<int64_t> starts,
                          const mpi::World& ranks = world()) {
  starts.resize(ranks.size(), array.extent(0));
  starts.push_back(array.extent(0));
  const int64_t first = starts[ranks.rank()];
  return ranks.from_local(
      run(interpreter(), take<0>(starts[ranks.rank() + 1] - first, drop<0>(first, array))));
}

template <class T, int R>
mpi::Sharded<T, R> cut_evenly(const Array<T, R>& array) {
  return world().run(mpi::sharded(use(array)));
}

inline bool is_last_rank() { return world().rank() == world().size() - 1; }
/// Whether the ranks have different back ends.
bool is_mixed();

/// The message of the `E` that `action` throws. It must be the same on all ranks, and they must
/// still work together.
template <class E>
std::string error_of(const std::function<void()>& action) {
  std::string message = "nothing was thrown";
  try {
    action();
    FAIL_CHECK(message);
  } catch (const E& error) {
    message = error.what();
  }
  const auto hashes = use(world().from_local(Vector<uint64_t>{std::hash<std::string>()(message)}));
  CHECK(world().run(minimum(hashes) == maximum(hashes))());
  return message;
}

/// What `action` adds to this rank's totals.
inline mpi::Stats traffic_of(const std::function<void()>& action) {
  const mpi::Stats before = world().stats();
  action();
  const mpi::Stats after = world().stats();
  return {{}, after.bytes_sent - before.bytes_sent, after.messages_sent - before.messages_sent};
}

} // namespace weft::test
