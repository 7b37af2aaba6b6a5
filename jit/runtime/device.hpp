// What a compiled back end provides. The rest, from caching to running a plan, is shared.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weft/backend.hpp>

#include "compiler/variant/specialise.hpp"
#include "dsl/src/memory/buffer.hpp"
#include "jit/codegen/abi.hpp"
#include "jit/codegen/binary.hpp"
#include "jit/skeleton/kernel_traits.hpp"

namespace weft::jit {

using ir::Block;

using LineSizes = compiler::LineExtents<std::int64_t>;
using RowSizes = compiler::RowExtents<std::int64_t>;
using RecurSizes = compiler::RecurExtents<std::int64_t>;
using SegmentSizes = compiler::SegmentExtents<std::int64_t>;
using BinSizes = compiler::BinExtents<std::int64_t>;
using TileSizes = compiler::TileExtents<std::int64_t>;
using ProductSizes = compiler::ProductExtents<std::int64_t>;
using SortSizes = compiler::SortExtents<std::int64_t>;
/// A kernel's extents at one launch.
using Sizes = std::variant<LineSizes, RowSizes, RecurSizes, SegmentSizes, BinSizes, TileSizes,
                           ProductSizes, SortSizes>;

/// What else a skeleton's code depends on, such as the size of its tiles: a struct of its own, with
/// no padding.
class Shape {
public:
  Shape() = default;
  template <class Fields>
    requires std::has_unique_object_representations_v<Fields> && (sizeof(Fields) <= 16)
  explicit Shape(const Fields& fields) {
    std::memcpy(words_.data(), &fields, sizeof(Fields));
  }

  template <class Fields>
  [[nodiscard]] Fields as() const {
    std::array<char, sizeof(Fields)> bytes{};
    std::memcpy(bytes.data(), words_.data(), sizeof(Fields));
    return std::bit_cast<Fields>(bytes);
  }

  friend bool operator==(const Shape&, const Shape&) = default;

private:
  std::array<std::uint64_t, 2> words_{};
};

/// The part of a back end's strategy that the code depends on.
struct Variant {
  compiler::Vectorisation vectorisation;
  std::uint8_t strategy = 0; ///< One of the back end's own enumeration.
  /// In bytes: 64, 16 or 1. Only the caller's own memory has less than the first.
  std::uint8_t buffer_alignment = 64;
  BufferBits aliased = 0; ///< Those that share their memory: a result, and what it overwrites.
  Shape shape = {};

  friend bool operator==(const Variant&, const Variant&) = default;
};

/// Loaded machine code: the skeleton's entry points, in its own order.
struct Code {
  std::vector<void*> entries;
  std::shared_ptr<void> owner;
  std::optional<compiler::SharedRows> shared_rows = {}; ///< Its kernel's.
};

struct Call {
  const compiler::Kernel& kernel;
  const KernelTraits& traits;
  Sizes sizes;
  /// Of the job that the launch is a part of. Whatever changes the order of arithmetic follows
  /// these.
  Sizes whole;
  Variant variant;
  const Code& code;
  Words& words;          ///< Up to the skeleton's own.
  std::int64_t room = 0; ///< For a compaction: how many elements its targets hold.
};

/// The work of one run, which the device does in order.
class Queue {
public:
  virtual ~Queue() = default;

  /// The address of this run's `FailureLatch`.
  [[nodiscard]] virtual const void* latch() const = 0;
  virtual void launch(const Call& call) = 0;
  /// A loop has made a trip. A device may put off its launches, to send several trips at once.
  virtual void end_trip() {}
  /// Kernels that are launched from now on do nothing if the `bool` at `flag` is false by the time
  /// that they run. Null opens the gate. A queue that runs kernels as they come never gets one.
  virtual void set_gate(const void* /*flag*/) {}
  virtual void clear(void* device, std::size_t bytes) = 0;
  /// Waits for the kernels, and then copies from the device.
  virtual void read(void* host, const void* device, std::size_t bytes) = 0;
  /// From the device's memory to the same. The two may overlap.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// From now on, its work follows what the application has queued in this CUDA stream, and its
  /// kernels go there.
  virtual void use_stream(void* stream) = 0;
  /// Runs the application's code, which may queue work in the stream that it is given.
  virtual void call_out(const std::function<void(void* stream)>& code) = 0;
  /// Whether a failure has been seen so far. It does not wait.
  [[nodiscard]] virtual bool has_failed() const = 0;
  /// Waits for the kernels. The record has a site if one of them failed.
  virtual const FailureRecord& wait() = 0;
};

/// Where a run gets its memory.
class Allocator {
public:
  virtual ~Allocator() = default;

  virtual Block allocate(std::size_t bytes) = 0;
  /// The buffer's elements where kernels can read them, followed by at least one if it has none.
  /// The caller keeps the buffer alive.
  virtual Block resident(ir::Buffer& buffer) = 0;
};

/// Safe to call from many threads at once.
class Device : public Allocator {
public:
  [[nodiscard]] virtual std::string backend_name() const = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
  /// The totals of memory. The engine counts the kernels.
  [[nodiscard]] virtual Stats stats() const = 0;
  virtual void release_memory() = 0;
  [[nodiscard]] virtual bool is_fast_math() const = 0;

  /// These two are as `device` and `wait_for_application` in `ir::Engine`.
  [[nodiscard]] virtual ir::DeviceId id() const = 0;
  virtual void wait_for_application() noexcept = 0;

  /// The buffer's memory, for kernels to write, if nothing else holds it. It is then useless.
  virtual Block take_over(ir::Buffer& buffer) = 0;
  virtual std::shared_ptr<ir::Buffer> adopt(Block block, std::size_t bytes) = 0;

  /// Whether a result of this size is worth writing over a dead operand, which takes a variant.
  [[nodiscard]] virtual bool gains_in_place(std::size_t bytes) const = 0;
  /// Asked of a launch that has other kernels for the sizes that its own does not suit.
  [[nodiscard]] virtual bool suits(const KernelTraits& traits, Sizes sizes) const = 0;
  [[nodiscard]] virtual Variant choose(const KernelTraits& traits, Sizes sizes,
                                       Sizes whole) const = 0;
  /// All that `compile` depends on, beside its arguments and the library's build. It is part of
  /// the disk cache's key.
  [[nodiscard]] virtual std::string code_target() const = 0;
  virtual Binary compile(const compiler::Kernel& specialised, Variant variant) = 0;
  /// The code may be dropped while a launch of it is still queued.
  virtual Code load(const Binary& binary) = 0;
  virtual std::string source(const compiler::Kernel& specialised, Variant variant) = 0;

  virtual std::unique_ptr<Queue> open_queue() = 0;
};

} // namespace weft::jit
