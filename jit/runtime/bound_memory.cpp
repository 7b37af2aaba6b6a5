#include "jit/runtime/bound_memory.hpp"

#include <algorithm>
#include <atomic>

namespace weft::jit {
namespace {

/// Whether another input borrows its memory.
bool is_lent(const ir::Buffer& buffer, const ir::Bindings& bindings) {
  for (const ir::StoragePtr& array : bindings.arrays)
    for (const auto& leaf : array->leaves)
      if (leaf->is_borrowed() && buffer.owns_any_of(leaf->borrowed().data, leaf->bytes()))
        return true;
  return false;
}

} // namespace

BoundMemory::BoundMemory(const Executor& executor, Allocator& allocator,
                         const ir::Bindings& bindings, ir::Destinations destinations,
                         HostValues& host)
    : executor_(executor), plan_(executor.plan()), allocator_(allocator), bindings_(bindings),
      destinations_(destinations), is_given_(destinations.size()), host_(host),
      slots_(plan_.buffers.size()) {
  for (const auto& [binding, array] : plan_.array_inputs) {
    for (std::size_t leaf = 0; leaf != array.leaves.size(); ++leaf) {
      const auto& input = bindings.arrays[binding]->leaves[leaf];
      slots_[array.leaves[leaf]].input = input;
      borrows_device_memory_ |= input->is_borrowed_on_device();
    }
  }
}

void BoundMemory::take_over_inputs() {
  for (const auto& [binding, array] : plan_.array_inputs) {
    if (std::ranges::count(bindings_.given_up, binding) == 0) continue;
    for (const BufferId leaf : array.leaves) {
      const std::shared_ptr<ir::Buffer> input = std::move(slots_[leaf].input);
      // Its holders are its array, and this.
      const bool is_free = input.use_count() == 2 && !is_lent(*input, bindings_);
      // Counts are read relaxed, and another thread may only just have let go.
      std::atomic_thread_fence(std::memory_order_acquire);
      const Block block = is_free ? executor_.runtime().device->take_over(*input) : nullptr;
      slots_[leaf] = block ? Slot{block, nullptr, input->bytes()} : Slot{nullptr, input};
      has_overwritten_ |= block != nullptr; // It may be less aligned than the pool's.
    }
  }
}

void* BoundMemory::address_of(BufferId buffer) {
  Slot& slot = slots_[buffer];
  if (slot.block.get() == nullptr) slot.block = allocator_.resident(*slot.input);
  return slot.block.get();
}

std::size_t BoundMemory::bytes_of(BufferId buffer) {
  return ir::bytes_for(plan_.buffers[buffer].type, host_.integer(plan_.buffers[buffer].count));
}

/// Inputs on the host are left out: the CPU reads any address, and a device an aligned copy.
std::uint8_t BoundMemory::alignment_of(const std::vector<BufferId>& buffers) const {
  Bits addresses = 0;
  for (const BufferId buffer : buffers) {
    const Slot& slot = slots_[buffer];
    if (!slot.input || slot.input->is_borrowed_on_device()) addresses |= word_of(slot.block.get());
  }
  if (addresses % 64 == 0) return 64;
  return addresses % 16 == 0 ? 16 : 1;
}

Block BoundMemory::reach(const ir::Destination& destination) {
  ir::Buffer memory(ir::Buffer::Borrowed{destination.data, destination.device}, destination.bytes);
  // It has an owner, so that an `Inherit` can count who holds it.
  return {allocator_.resident(memory).get(), [](void* /*the caller's*/) {}};
}

std::optional<std::size_t> BoundMemory::destination_for(const compiler::Allocate& step,
                                                        std::size_t position) {
  if (destinations_.empty()) return std::nullopt;
  const DirectWrites& writes = executor_.direct_writes();
  const auto direct = writes.allocations.find(position);
  if (direct == writes.allocations.end() || is_given_[direct->second.leaf]) return std::nullopt;
  const ir::Destination& destination = destinations_[direct->second.leaf];
  // An update may start from only the first part of a buffer.
  if (destination.bytes == 0 || destination.device != executor_.runtime().id ||
      bytes_of(step.buffer) != destination.bytes ||
      !destination.fits(host_.integers(direct->second.extents)))
    return std::nullopt;

  // An input that overlaps it must be dead by then, or be read only where it is being overwritten.
  const std::size_t writer = direct->second.writer;
  const auto* launch = std::get_if<compiler::Launch>(&plan_.steps[writer]);
  const bool spares_inputs = std::ranges::all_of(plan_.array_inputs, [&](const auto& each) {
    const BufferId buffer = each.array.leaves.front(); // What is borrowed has one leaf.
    const ir::Buffer& input = *bindings_.arrays[each.binding]->leaves.front();
    if (!destination.overlaps(input) || writes.read_until[buffer] <= position) return true;
    return writes.read_until[buffer] == writer + 1 && launch != nullptr &&
           input.borrowed().data == destination.data &&
           ir::bytes_of(plan_.buffers[buffer].type) ==
               ir::bytes_of(plan_.buffers[step.buffer].type) &&
           reads_in_place(*launch, buffer, step.buffer);
  });
  return spares_inputs ? std::optional(direct->second.leaf) : std::nullopt;
}

void BoundMemory::allocate(const compiler::Allocate& step, std::size_t position) {
  Slot& slot = slots_[step.buffer];
  if (plan_.buffers[step.buffer].is_oversized) return; // That waits for `make_room`.
  if (const auto number = destination_for(step, position)) {
    slot = {reach(destinations_[*number]), nullptr};
    is_given_[*number] = true;
    has_given_destination_ = true;
    return;
  }
  const std::size_t bytes = bytes_of(step.buffer);
  bytes_claimed_ += bytes;
  const auto operand = std::ranges::find_if(step.overwritable, [&](BufferId buffer) {
    return executor_.runtime().device->gains_in_place(bytes) && is_unshared(buffer) &&
           slots_[buffer].capacity == bytes;
  });
  has_overwritten_ |= operand != step.overwritable.end();
  slot = {operand != step.overwritable.end() ? slots_[*operand].block : allocator_.allocate(bytes),
          nullptr, bytes};
}

void BoundMemory::make_room(const compiler::Launch& launch, std::int64_t count) {
  for (const BufferId target : std::get<compiler::Compact>(launch.kernel->body).targets) {
    const std::size_t bytes = ir::bytes_for(launch.kernel->buffers[target], count);
    Slot& slot = slots_[launch.buffers[target]] = {};
    slot = {allocator_.allocate(bytes), nullptr, bytes};
  }
}

void BoundMemory::assign(const compiler::Assign& step) {
  // A lone move cannot overwrite the source of another.
  if (step.buffers.size() == 1) {
    slots_[step.buffers.front().to] = slots_[step.buffers.front().from];
    return;
  }
  boost::container::small_vector<Slot, 8> sources;
  for (const auto& move : step.buffers) sources.push_back(slots_[move.from]);
  for (std::size_t k = 0; k != sources.size(); ++k)
    slots_[step.buffers[k].to] = std::move(sources[k]);
}

bool BoundMemory::can_inherit(BufferId buffer) const {
  if (is_unshared(buffer)) return true;
  const Slot& own = slots_[buffer];
  const auto is_former_holder = [&](const Slot& slot) {
    return slot.is_superseded && slot.block == own.block;
  };
  return !own.input && own.block != nullptr &&
         own.block.use_count() == 1 + std::ranges::count_if(slots_, is_former_holder);
}

bool BoundMemory::inherit(const compiler::Inherit& step) {
  if (host_.bits(step.condition) == 0 ||
      !std::ranges::all_of(step.buffers, [&](auto move) { return can_inherit(move.from); }))
    return false;
  for (const auto& [to, from] : step.buffers) {
    slots_[to] = slots_[from];
    slots_[from].is_superseded = true;
    bytes_claimed_ += slots_[to].capacity;
  }
  has_overwritten_ = true;
  return true;
}

} // namespace weft::jit
