#include "jit/runtime/completion.hpp"

#include <algorithm>

namespace weft::jit {
namespace {

using compiler::BufferId;

/// A result is copied out if it fills under a quarter of its block. That is cheap beside filtering
/// it.
std::size_t most_spare_bytes(std::size_t bytes) { return std::max<std::size_t>(3 * bytes, 1024); }

struct Completion {
  /// A result that is the caller's own `bool`s gets a copy in which each is 0 or 1.
  void normalise(BufferId buffer) const {
    const std::shared_ptr<ir::Buffer> input = memory[buffer].input;
    if (plan.buffers[buffer].type != Type::Bool || !input || !input->is_borrowed()) return;
    if (!input->is_borrowed_on_device()) {
      memory[buffer] = {nullptr, ir::owned(input, Type::Bool)};
      return;
    }
    Block copy = ir::allocate_host(input->bytes());
    submitter.queue().read(copy.get(), submitter.address_of(buffer), input->bytes());
    ir::normalise_bools(copy.get(), input->bytes());
    memory[buffer] = {nullptr, std::make_shared<ir::Buffer>(std::move(copy), input->bytes())};
  }

  [[nodiscard]] std::shared_ptr<ir::Buffer> owned_buffer(BufferId buffer, std::size_t bytes) const {
    const auto& [block, input, capacity, is_superseded] = memory[buffer];
    // A filter has room to spare. A result that needs little of that moves out.
    if (!input && capacity <= most_spare_bytes(bytes) + bytes) return device.adopt(block, bytes);
    if (input && !input->is_borrowed_on_device())
      return ir::owned(input, plan.buffers[buffer].type);
    const Block copy = device.allocate(bytes);
    submitter.queue().copy(copy.get(), submitter.address_of(buffer), bytes);
    submitter.wait();
    return device.adopt(copy, bytes);
  }

  [[nodiscard]] ir::StoragePtr storage_of(const compiler::StoredArray& array) const {
    ir::Storage storage{host.integers(array.extents), 1, {}};
    for (const std::int64_t extent : storage.extents) storage.size *= extent;
    for (const BufferId leaf : array.leaves) {
      normalise(leaf);
      storage.leaves.push_back(
          owned_buffer(leaf, ir::bytes_for(plan.buffers[leaf].type, storage.size)));
    }
    return std::make_shared<ir::Storage>(std::move(storage));
  }

  void deliver(const compiler::StoredArray& result, BufferId leaf,
               const ir::Destination& destination) const {
    destination.check_fit(host.integers(result.extents));
    if (destination.bytes == 0) return;
    normalise(leaf);
    const void* made = submitter.address_of(leaf);
    if (made == destination.data) return;
    ir::ensure(!destination.has_gaps, "a spread is written directly");
    if (destination.device == device.id()) {
      submitter.queue().copy(memory.reach(destination).get(), made, destination.bytes);
      submitter.wait();
    } else {
      submitter.queue().read(destination.data, made, destination.bytes);
    }
  }

  const compiler::Plan& plan;
  Device& device;
  HostValues& host;
  BoundMemory& memory;
  Submitter& submitter;
};

} // namespace

std::vector<ir::StoragePtr> complete(const Executor& executor, ir::Destinations destinations,
                                     HostValues& host, BoundMemory& memory, Submitter& submitter) {
  submitter.wait();
  const compiler::Plan& plan = executor.plan();
  const Completion completion{plan, *executor.runtime().device, host, memory, submitter};
  std::vector<ir::StoragePtr> arrays;
  auto destination = destinations.begin();
  for (const compiler::StoredArray& result : plan.results) {
    if (destinations.empty()) {
      arrays.push_back(completion.storage_of(result));
    } else {
      for (const BufferId leaf : result.leaves) completion.deliver(result, leaf, *destination++);
    }
  }
  return arrays;
}

} // namespace weft::jit
