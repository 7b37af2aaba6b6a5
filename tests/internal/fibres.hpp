// Runs a grid on the calling thread, each GPU thread being a fibre.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/gpu.hpp"

namespace weft::test::fibres {

/// Throws if the threads of a block come to wait for each other for ever.
void run_grid(gpu::Grid grid, int warp_size, const std::function<void()>& kernel);

// What a kernel calls.
std::int32_t thread();
std::int32_t block();
void barrier();
void sync_warp();
std::int64_t ballot(std::int32_t condition);
std::int32_t shuffle(std::int32_t value, std::int32_t source);
void* shared_memory();

} // namespace weft::test::fibres
