// Blocks run one after another. In a block, each thread runs on until it has to wait for others,
// so a missing barrier shows as one thread getting far ahead.
#include "tests/internal/fibres.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

namespace weft::test::fibres {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = 1 << 20;
constexpr int poison = 0xa5;

struct Rendezvous {
  int arrived = 0;
  int generation = 0;
};

struct Block {
  std::int32_t number = 0;
  int size = 0;
  int warp_size = 0;
  ir::Block shared;
  std::vector<std::int32_t> offered;
  std::vector<Rendezvous> warps;
  Rendezvous everyone;

  std::int32_t running = 0;
  context::fiber scheduler;
  bool has_progressed = false;
};

thread_local Block* current = nullptr;

void meet(Rendezvous& rendezvous, int count) {
  current->has_progressed = true;
  const int generation = rendezvous.generation;
  if (++rendezvous.arrived == count) rendezvous = {0, generation + 1};
  while (rendezvous.generation == generation)
    current->scheduler = std::move(current->scheduler).resume();
}

std::vector<std::int32_t> shuffled(std::int64_t count) {
  thread_local std::mt19937 random(1);
  std::vector<std::int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

void run_block(Block& state, const std::function<void()>& kernel) {
  thread_local const context::pooled_fixedsize_stack stacks(stack_bytes);
  std::vector<context::fiber> threads;
  for (int k = 0; k != state.size; ++k) {
    threads.emplace_back(std::allocator_arg, context::pooled_fixedsize_stack(stacks),
                         [&](context::fiber&& scheduler) {
                           state.scheduler = std::move(scheduler);
                           kernel();
                           state.has_progressed = true;
                           return std::move(state.scheduler);
                         });
  }
  const std::vector<std::int32_t> order = shuffled(state.size);
  while (std::ranges::any_of(threads, [](const context::fiber& f) { return bool(f); })) {
    state.has_progressed = false;
    for (const std::int32_t k : order) {
      state.running = k;
      if (threads[k]) threads[k] = std::move(threads[k]).resume();
    }
    if (state.has_progressed) continue;
    // A fibre is destroyed by unwinding it, which a kernel's frames do not allow.
    std::ignore = new std::vector(std::move(threads));
    throw std::logic_error("some threads of a block wait for others that never come");
  }
}

/// `read` gets the value of each of the warp's threads.
auto exchange_in_warp(std::int32_t value, const auto& read) {
  const int size = current->warp_size;
  current->offered[thread()] = value;
  sync_warp();
  const auto result = read(std::span(current->offered).subspan(thread() / size * size, size));
  sync_warp();
  return result;
}

} // namespace

void run_grid(gpu::Grid grid, int warp_size, const std::function<void()>& kernel) {
  Block state{.size = grid.block_size,
              .warp_size = warp_size,
              .shared = ir::allocate_host(grid.shared_bytes),
              .offered = std::vector<std::int32_t>(grid.block_size),
              .warps = std::vector<Rendezvous>(grid.block_size / warp_size),
              .everyone = {},
              .scheduler = {}};
  current = &state;
  for (const std::int32_t number : shuffled(grid.blocks)) {
    state.number = number;
    std::memset(state.shared.get(), poison, grid.shared_bytes);
    run_block(state, kernel);
  }
  current = nullptr;
}

std::int32_t thread() { return current->running; }
std::int32_t block() { return current->number; }
void* shared_memory() { return current->shared.get(); }
void barrier() { meet(current->everyone, current->size); }

void sync_warp() { meet(current->warps[thread() / current->warp_size], current->warp_size); }

std::int32_t shuffle(std::int32_t value, std::int32_t source) {
  return exchange_in_warp(value, [&](std::span<const std::int32_t> offered) {
    return offered[source & (current->warp_size - 1)];
  });
}

std::int64_t ballot(std::int32_t condition) {
  return exchange_in_warp(condition, [](std::span<const std::int32_t> offered) {
    std::uint64_t bits = 0;
    for (std::size_t k = 0; k != offered.size(); ++k) bits |= std::uint64_t{offered[k] != 0} << k;
    return static_cast<std::int64_t>(bits);
  });
}

} // namespace weft::test::fibres
