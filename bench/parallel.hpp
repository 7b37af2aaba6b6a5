// Host loops on every core, for making inputs and checking results.
#pragma once

#include <cstdint>
#include <functional>

namespace bench {

/// Calls `work(first, limit)` on pieces that cover [0, count). It must not throw.
void in_parallel(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work);

} // namespace bench
