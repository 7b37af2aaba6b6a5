#include "gpu/device.hpp"

#include <algorithm>

#include <weft/error.hpp>

#include "dsl/src/ir/key.hpp"
#include "gpu/gpu_memory.hpp"
#include "gpu/latches.hpp"
#include "gpu/product_schedule.hpp"
#include "gpu/skeletons/skeletons.hpp"

namespace weft::gpu {
namespace {

jit::SkeletonHalves<EntryWriter, Launcher> halves_of(Strategy strategy) {
  switch (strategy) {
    case Strategy::Map: return {write_map, run_map};
    case Strategy::Tiles: return {write_tiles, run_tiles};
    case Strategy::Rows: return {write_rows, run_rows};
    case Strategy::FoldAlongRows:
    case Strategy::FoldAcrossRows: return {write_fold, run_fold};
    case Strategy::FoldShortRows: return {write_short_rows, run_short_rows};
    case Strategy::FoldSegments: return {write_fold_segments, run_fold_segments};
    case Strategy::Scan: return {write_scan, run_scan};
    case Strategy::Recur: return {write_recur, run_recur};
    case Strategy::Compact: return {write_compact, run_compact};
    case Strategy::SortShortRows: return {write_short_sort, run_short_sort};
    case Strategy::RadixSort: return {write_radix_sort, run_radix_sort};
    case Strategy::Fourier: return {write_fourier, run_fourier};
    case Strategy::Contraction: return {write_contraction, run_contraction};
    case Strategy::PermuteQueued: return {write_queued_permute, run_queued_permute};
    case Strategy::PermuteGlobal:
    case Strategy::PermuteShared: break;
  }
  return {write_permute, run_permute};
}

class GpuQueue final : public jit::Queue {
public:
  GpuQueue(Gpu& gpu, GpuMemory& memory, Latches& latches, Recordings& recordings)
      : entered_(gpu), gpu_(gpu), memory_(memory), latches_(latches),
        batch_(gpu, memory.pool(), recordings) {}

  ~GpuQueue() override {
    try {
      finish();
      if (latch_.record) latches_.give_back(std::move(latch_));
    } catch (const std::exception&) {
      return; // Only a run that is already throwing has kernels left; its latch is not reused.
    }
  }

  [[nodiscard]] const void* latch() const override { return own_latch().on_device.get(); }

  void launch(const jit::Call& call) override {
    is_busy_ = is_record_stale_ = true;
    Launcher launcher(call, gpu_, memory_.pool(), batch_, gate_);
    halves_of(launcher.strategy()).run(launcher);
  }

  void end_trip() override {
    if (gpu_.geometry().replays_graphs) batch_.end_trip();
    // A record on the device tells the host nothing until the host asks.
    if (gpu_.dialect().keeps_record_in_latch && ++trips_ % trips_between_looks == 0) finish();
  }

  void set_gate(const void* flag) override { gate_ = flag; }

  void clear(void* device, std::size_t bytes) override {
    is_busy_ = true;
    batch_.clear(device, bytes);
  }

  void read(void* host, const void* device, std::size_t bytes) override {
    batch_.stop();
    memory_.download(host, device, bytes);
    is_busy_ = false;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    batch_.stop();
    is_busy_ = true;
    const auto [low, high] = std::minmax({jit::word_of(to), jit::word_of(from)});
    if (high - low >= bytes) {
      gpu_.copy(to, from, bytes);
      return;
    }
    const ir::Block between = memory_.pool().allocate(bytes);
    gpu_.copy(between.get(), from, bytes);
    gpu_.copy(to, between.get(), bytes);
  }

  void use_stream(void* stream) override {
    callers_stream_ = gpu_.use_stream(stream);
    is_busy_ = true;
  }

  void call_out(const std::function<void(void*)>& code) override {
    batch_.stop();
    is_busy_ = true;
    gpu_.call_out(code);
  }

  [[nodiscard]] bool has_failed() const override {
    return std::atomic_ref(own_latch().record->site).load(std::memory_order_relaxed) !=
           jit::FailureRecord::no_site;
  }

  const jit::FailureRecord& wait() override {
    finish();
    return *own_latch().record;
  }

private:
  static constexpr std::int64_t trips_between_looks = 256;

  /// Taking one may allocate and copy, which must wait until the run's stream has been accepted.
  [[nodiscard]] const Latches::Latch& own_latch() const {
    if (!latch_.record) latch_ = latches_.take();
    return latch_;
  }

  void finish() {
    batch_.stop();
    if (is_record_stale_ && gpu_.dialect().keeps_record_in_latch) {
      latches_.fetch_record(own_latch());
    } else if (is_busy_) {
      gpu_.wait();
    }
    is_busy_ = is_record_stale_ = false;
  }

  Entered entered_;
  Gpu& gpu_;
  GpuMemory& memory_;
  Latches& latches_;
  mutable Latches::Latch latch_;
  std::shared_ptr<void> callers_stream_;
  Batch batch_;
  const void* gate_ = nullptr;
  std::int64_t trips_ = 0;
  bool is_busy_ = false;
  bool is_record_stale_ = false;
};

class GpuDevice final : public jit::Device {
public:
  explicit GpuDevice(std::shared_ptr<Gpu> gpu)
      : gpu_(std::move(gpu)), memory_(std::make_shared<GpuMemory>(gpu_)), latches_(*gpu_) {}

  [[nodiscard]] std::string backend_name() const override { return gpu_->backend_name(); }
  [[nodiscard]] std::string device_name() const override { return gpu_->device_name(); }
  [[nodiscard]] Stats stats() const override { return memory_->stats(); }
  void release_memory() override { memory_->release_memory(); }
  [[nodiscard]] bool is_fast_math() const override { return gpu_->dialect().is_fast_math; }

  [[nodiscard]] ir::DeviceId id() const override { return gpu_->id(); }
  void wait_for_application() noexcept override { gpu_->wait_for_application(); }

  ir::Block allocate(std::size_t bytes) override { return memory_->pool().allocate(bytes); }

  ir::Block resident(ir::Buffer& buffer) override {
    const Entered entered(*gpu_); // Even an address is of no use if the device is lost.
    if (!buffer.is_borrowed_on_device()) return buffer.on_device(memory_);
    if (buffer.bytes() == 0) return allocate(0);
    check_borrowed(buffer.borrowed(), buffer.bytes());
    return {ir::Block(), const_cast<void*>(buffer.borrowed().data)};
  }

  ir::Block take_over(ir::Buffer& buffer) override {
    const Entered entered(*gpu_);
    return buffer.give_up(memory_);
  }

  std::shared_ptr<ir::Buffer> adopt(ir::Block block, std::size_t bytes) override {
    return std::make_shared<ir::Buffer>(memory_, std::move(block), bytes);
  }

  [[nodiscard]] bool gains_in_place(std::size_t bytes) const override {
    return bytes >= least_overwritten_bytes;
  }

  [[nodiscard]] bool suits(const jit::KernelTraits& traits, jit::Sizes sizes) const override {
    return gpu::suits(traits, sizes, gpu_->geometry());
  }

  [[nodiscard]] jit::Variant choose(const jit::KernelTraits& traits, jit::Sizes sizes,
                                    jit::Sizes whole) const override {
    jit::Variant variant = choose_variant(traits, whole, gpu_->geometry());
    if (const auto* product = std::get_if<ProductSizes>(&sizes)) {
      auto shape = variant.shape.as<ProductShape>();
      shape.is_whole &= fills_tiles(*product, shape);
      variant.shape = jit::Shape(shape);
    }
    return variant;
  }

  [[nodiscard]] std::string code_target() const override {
    // A skeleton may use any part of the geometry. This stops compiling if one is added.
    const auto [warp_size, block_size, largest_block, multiprocessors, blocks, shared_bytes,
                most_shared_bytes, longest_run, progress, graphs, halves, doubles] =
        gpu_->geometry();
    ir::Key geometry;
    geometry.add(warp_size, block_size, largest_block, multiprocessors, blocks, shared_bytes,
                 most_shared_bytes, longest_run, progress, graphs, halves, doubles);
    return gpu_->code_target() + geometry.bytes();
  }

  jit::Code load(const jit::Binary& binary) override { return gpu_->load(binary); }

  jit::Binary compile(const compiler::Kernel& kernel, jit::Variant variant) override {
    return gpu_->compile(writer_for(kernel, variant));
  }

  std::string source(const compiler::Kernel& kernel, jit::Variant variant) override {
    return gpu_->source(writer_for(kernel, variant));
  }

  std::unique_ptr<jit::Queue> open_queue() override {
    return std::make_unique<GpuQueue>(*gpu_, *memory_, latches_, recordings_);
  }

private:
  /// A kernel that touched other memory would ruin the context, for the application too.
  void check_borrowed(const ir::Buffer::Borrowed& memory, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(memory.data);
    const char* last = first + bytes - 1;
    const bool names_this_device = memory.device == gpu_->id();
    if (names_this_device && gpu_->holds(first) && gpu_->holds(last)) return;
    if (gpu_->is_managed(first) && gpu_->is_managed(last)) return;
    if (memory.device.kind != gpu_->id().kind) {
      throw UnsupportedError(gpu_->backend_name() + ": a view borrows the memory of CUDA device " +
                             std::to_string(memory.device.ordinal) +
                             ", which only the ptx back end can reach");
    }
    if (!names_this_device) {
      throw UnsupportedError(gpu_->backend_name() + ": a view borrows the memory of device " +
                             std::to_string(memory.device.ordinal) +
                             ", but this back end runs on device " +
                             std::to_string(gpu_->id().ordinal));
    }
    throw BackendError(gpu_->backend_name() + ": a view of " + std::to_string(bytes) +
                       " bytes does not lie in the memory of device " +
                       std::to_string(gpu_->id().ordinal));
  }

  [[nodiscard]] jit::ModuleWriter writer_for(const compiler::Kernel& kernel,
                                             jit::Variant variant) const {
    return halves_of(static_cast<Strategy>(variant.strategy)).module_writer(*gpu_, kernel, variant);
  }

  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<GpuMemory> memory_;
  Latches latches_;
  Recordings recordings_;
};

} // namespace

std::unique_ptr<jit::Device> make_device(std::shared_ptr<Gpu> gpu) {
  return std::make_unique<GpuDevice>(std::move(gpu));
}

} // namespace weft::gpu
