#pragma once

#include <boost/container/small_vector.hpp>

#include "dsl/src/run/destination.hpp"
#include "jit/runtime/executor.hpp"
#include "jit/runtime/host_values.hpp"

namespace weft::jit {

/// The memory that each of a plan's buffers stands for, during one run.
class BoundMemory {
public:
  using BufferId = compiler::BufferId;

  /// An input gets its block only when a kernel needs one.
  struct Slot {
    Block block;
    std::shared_ptr<ir::Buffer> input;
    std::size_t capacity = 0; ///< In bytes; 0 for an input or a destination.
    /// An update has taken the block. Kernels that it spares still get the address.
    bool is_superseded = false;
  };

  /// For each destination.
  using Given = boost::container::small_vector<bool, 4>;

  /// All that the steps change.
  struct State {
    boost::container::small_vector<Slot, 16> slots;
    Given is_given;
  };

  BoundMemory(const Executor& executor, Allocator& allocator, const ir::Bindings& bindings,
              ir::Destinations destinations, HostValues& host);

  /// Makes the inputs that the caller has given up its own, so that kernels may overwrite them.
  void take_over_inputs();
  Slot& operator[](BufferId buffer) { return slots_[buffer]; }
  [[nodiscard]] State state() const { return {slots_, is_given_}; }
  void restore(State state) {
    slots_ = std::move(state.slots);
    is_given_ = std::move(state.is_given);
  }
  /// The sum of all that steps have allocated or inherited so far.
  [[nodiscard]] std::size_t bytes_claimed() const { return bytes_claimed_; }
  void* address_of(BufferId buffer);
  std::size_t bytes_of(BufferId buffer);
  [[nodiscard]] bool borrows_device_memory() const { return borrows_device_memory_; }
  /// Whether, so far, kernels write only fresh blocks and read none of the caller's device memory.
  [[nodiscard]] bool is_all_pooled_and_distinct() const {
    return !borrows_device_memory_ && !has_given_destination_ && !has_overwritten_;
  }
  /// The `Variant::buffer_alignment` of these buffers. Call `address_of` on each first.
  [[nodiscard]] std::uint8_t alignment_of(const std::vector<BufferId>& buffers) const;
  /// A destination, as kernels and copies on the device may use it.
  Block reach(const ir::Destination& destination);

  /// Gives the buffer of the step at `position` a destination, or an operand's memory, or new
  /// memory.
  void allocate(const compiler::Allocate& step, std::size_t position);
  /// Gives a compaction's targets room for `count` elements.
  void make_room(const compiler::Launch& launch, std::int64_t count);
  void release(const compiler::Release& step) { slots_[step.buffer] = {}; }
  void assign(const compiler::Assign& step);
  /// Returns false, and does nothing, if it needs copies.
  [[nodiscard]] bool inherit(const compiler::Inherit& step);

private:
  /// The number of the destination that the step may take.
  [[nodiscard]] std::optional<std::size_t> destination_for(const compiler::Allocate& step,
                                                           std::size_t position);
  [[nodiscard]] bool can_inherit(BufferId buffer) const;
  [[nodiscard]] bool is_unshared(BufferId buffer) const {
    return !slots_[buffer].input && slots_[buffer].block.use_count() == 1;
  }

  const Executor& executor_;
  const compiler::Plan& plan_;
  Allocator& allocator_;
  const ir::Bindings& bindings_;
  ir::Destinations destinations_;
  Given is_given_;
  HostValues& host_;
  boost::container::small_vector<Slot, 16> slots_;
  std::size_t bytes_claimed_ = 0;
  bool borrows_device_memory_ = false;
  bool has_given_destination_ = false;
  bool has_overwritten_ = false;
};

} // namespace weft::jit
