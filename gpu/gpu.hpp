// All that the GPU skeletons know of the hardware. CUDA and OpenCL are two implementations; the
// tests have a third, which runs the same skeletons on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/codegen/builder.hpp"
#include "jit/runtime/device.hpp"

namespace weft::gpu {

struct Geometry {
  int warp_size = 32;   ///< A power of two, up to 64. Threads that cannot shuffle are warps of one.
  int block_size = 256; ///< Threads: a power of four, at least 16 and at least a warp.
  int largest_block = 1024;
  int multiprocessors = 1;
  int blocks_per_multiprocessor = 8;
  std::int64_t shared_bytes = 48 << 10; ///< What a block can have and leave room for others.
  std::int64_t most_shared_bytes = shared_bytes; ///< What it can have by itself.
  int longest_run = 32;                          ///< How many strips a thread adds up in sequence.
  /// Whether a thread may wait for any other that has started, in its own warp or another block.
  bool has_forward_progress = true;
  bool replays_graphs = true; ///< Otherwise `Gpu::record` is never called.
  /// Whether a warp can multiply small matrices of these types, as `Intrinsics` describes.
  bool multiplies_halves = false;
  bool multiplies_doubles = false;

  [[nodiscard]] int warps_per_block() const { return block_size / warp_size; }
  /// Looking back also takes a warp with a thread for each warp of its block.
  [[nodiscard]] bool looks_back() const {
    return has_forward_progress && warps_per_block() <= warp_size;
  }
  [[nodiscard]] std::int64_t resident_blocks() const {
    return std::int64_t{multiprocessors} * blocks_per_multiprocessor;
  }
};

struct LaunchBounds {
  int block_size = 1;
  /// Registers may be spent until only this many blocks fit a multiprocessor. With 0, the driver
  /// prefers more blocks, even if each thread must then wait for its loads in turn.
  int least_resident_blocks = 0;
};

/// The matrices that a warp multiplies at once. The threads are in groups of `group_size`. Thread
/// `t` of group `g` has eight totals: for each half of the columns, and in that for each half of
/// the rows, those at row `g` and columns `2t` and `2t + 1`.
struct MatrixUnit {
  MatrixUnit(int warp_size, ir::Type factors)
      : group_size(warp_size < 32 ? 2 : 4), rows(2 * warp_size / group_size),
        columns(4 * group_size), terms(32 / ir::bytes_of(factors)) {}

  int group_size;
  int rows;
  int columns;
  int terms;
};

/// One factor of such a product, in shared memory. Its lines are the rows or the columns.
struct Fragment {
  jit::Pointer corner; ///< Aligned to 16 bytes, as is each step of `pitch`.
  int pitch;
  bool runs_along_terms; ///< Then `pitch` leads to the next line, and otherwise to the next term.
  bool is_right;
  jit::Reg in_warp;
};

/// What a kernel's code can ask of the hardware. Numbers are `Type::I32`. A warp of one thread is
/// never asked to shuffle, vote or wait.
class Intrinsics {
public:
  virtual ~Intrinsics() = default;

  /// Makes the builder's function an entry point.
  virtual void declare_kernel(jit::Builder& builder, LaunchBounds bounds) const = 0;
  virtual jit::Reg thread(jit::Builder& builder) const = 0;
  virtual jit::Reg block(jit::Builder& builder) const = 0;
  /// Every thread of the block must arrive.
  virtual void barrier(jit::Builder& builder) const = 0;
  /// The 32-bit `value` of the warp's thread `source`, modulo its size. The whole warp must call.
  [[nodiscard]] virtual jit::Reg shuffle(jit::Reg value, jit::Reg source) const = 0;
  /// A bit for each thread of the warp, set where `condition` holds: an `I64` if there are more
  /// than 32. The whole warp must call.
  [[nodiscard]] virtual jit::Reg ballot(jit::Reg condition) const = 0;
  /// A barrier for the warp alone.
  virtual void sync_warp(jit::Builder& builder) const = 0;
  /// The block's shared memory, aligned to 16 bytes.
  virtual jit::Pointer shared_memory(jit::Builder& builder) const = 0;
  /// The whole warp must call these two. Products of `F16`s have totals of `F32`.
  [[nodiscard]] virtual jit::Regs load_fragment(const Fragment& fragment) const = 0;
  [[nodiscard]] virtual jit::Regs multiply_add(const jit::Regs& left, const jit::Regs& right,
                                               const jit::Regs& totals) const = 0;
};

struct Grid {
  std::int64_t blocks = 1;
  int block_size = 1;
  std::int64_t shared_bytes = 0;

  friend bool operator==(const Grid&, const Grid&) = default;
};

struct Launch {
  void* entry;
  Grid grid;
  jit::Words words;

  friend bool operator==(const Launch&, const Launch&) = default;
};

/// Launches that the device can run one after another, for the price of one to the host.
class Graph {
public:
  virtual ~Graph() = default;

  /// For later replays. The entry point stays the same.
  virtual void change(std::size_t number, Launch& launch) = 0;
  virtual void replay() = 0;
};

/// Copies and launches take effect in the order of their calls. Safe to call from many threads.
class Gpu {
public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual std::string backend_name() const = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
  [[nodiscard]] virtual const Geometry& geometry() const = 0;
  [[nodiscard]] virtual const jit::Dialect& dialect() const = 0;
  [[nodiscard]] virtual const Intrinsics& intrinsics() const = 0;
  /// Equal for two objects that stand for the same device.
  [[nodiscard]] virtual const void* identity() const = 0;
  [[nodiscard]] virtual ir::DeviceId id() const = 0;
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// Whether the address lies in this device's memory, whoever allocated it.
  virtual bool holds(const void* address) = 0;
  /// Whether it lies in managed memory, which every device can use.
  virtual bool is_managed(const void* address) = 0;

  /// These three are as in `jit::Device`.
  [[nodiscard]] virtual std::string code_target() const = 0;
  virtual jit::Binary compile(const jit::ModuleWriter& write) = 0;
  virtual jit::Code load(const jit::Binary& binary) = 0;
  virtual std::string source(const jit::ModuleWriter& write) = 0;

  /// Between these two, which nest, the thread's calls need not each select the device.
  virtual void enter() = 0;
  virtual void leave() noexcept = 0;
  /// While the result lives, this thread's launches go to the application's stream. They keep their
  /// order among all other calls, which from now on follow what that stream holds.
  virtual std::shared_ptr<void> use_stream(void* stream) = 0;
  /// Runs the application's code. What that queues in the stream it is given counts as a launch.
  virtual void call_out(const std::function<void(void* stream)>& code) = 0;

  /// Calls `ir::release_idle_memory` before it gives up.
  virtual ir::Block allocate(std::size_t bytes) = 0;
  /// Host memory that kernels can write at the same address. A device whose dialect
  /// `keeps_record_in_latch` needs none.
  virtual ir::Block allocate_mapped(std::size_t bytes) = 0;
  /// Both copies return when they are complete.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  /// Within the device, between ranges that do not overlap.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* device, std::size_t bytes) = 0;

  virtual void launch(void* entry, Grid grid, std::span<ir::Bits> words) = 0;
  virtual std::unique_ptr<Graph> record(std::span<Launch> launches) = 0;
  virtual void wait() = 0;
  /// Waits for the application's streams too.
  virtual void wait_for_application() noexcept = 0;
};

class Entered {
public:
  explicit Entered(Gpu& gpu) : gpu_(gpu) { gpu_.enter(); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { gpu_.leave(); }

private:
  Gpu& gpu_;
};

} // namespace weft::gpu
