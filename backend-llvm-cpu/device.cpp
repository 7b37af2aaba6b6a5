#include "backend-llvm-cpu/device.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "backend-llvm-cpu/host.hpp"
#include "backend-llvm-cpu/skeletons.hpp"
#include "backend-llvm-cpu/vector_math.hpp"
#include "dsl/src/memory/host_memory.hpp"

namespace weft::cpu {
namespace {

using compiler::Skeleton;

jit::SkeletonHalves<EntryWriter, Launcher> halves_of(Skeleton skeleton,
                                                     const jit::Variant& variant) {
  switch (skeleton) {
    case Skeleton::Map: return {write_map, run_map};
    case Skeleton::Fold: return {write_fold, run_fold};
    case Skeleton::Scan: return {write_scan, run_scan};
    case Skeleton::Recur: return {write_recur, run_recur};
    case Skeleton::Sort:
      if (static_cast<Strategy>(variant.strategy) == Strategy::SortShortRows)
        return {write_short_sort, run_short_sort};
      return {write_radix_sort, run_radix_sort};
    case Skeleton::Fourier: return {write_fourier, run_fourier};
    case Skeleton::Contraction: return {write_contraction, run_contraction};
    case Skeleton::FoldSegments: return {write_fold_segments, run_fold_segments};
    case Skeleton::Compact: return {write_compact, run_compact};
    case Skeleton::Tiles: return {write_tiles, run_tiles};
    case Skeleton::RowPasses: return {write_rows, run_rows};
    case Skeleton::Permute: break;
  }
  return {write_permute, run_permute};
}

/// An `Entry` whose words are two addresses.
void move_bytes(const ir::Bits* words, std::int64_t begin, std::int64_t end,
                std::int64_t /*worker*/) {
  std::memmove(std::bit_cast<char*>(words[0]) + begin, std::bit_cast<char*>(words[1]) + begin,
               end - begin);
}

/// Runs each kernel as it is launched.
class CpuQueue final : public jit::Queue {
public:
  CpuQueue(Machine machine, const Workers& workers, jit::Pool& pool)
      : machine_(machine), workers_(workers), pool_(pool) {}

  [[nodiscard]] const void* latch() const override { return &latch_; }
  void clear(void* device, std::size_t bytes) override { std::memset(device, 0, bytes); }

  void launch(const jit::Call& call) override {
    if (has_failed()) return;
    Launcher launcher(call, machine_, workers_, pool_);
    halves_of(call.traits.skeleton, call.variant).run(launcher);
  }

  void read(void* host, const void* device, std::size_t bytes) override {
    std::memcpy(host, device, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const std::array words{jit::word_of(to), jit::word_of(from)};
    const auto [low, high] = std::ranges::minmax(words);
    const auto size = static_cast<std::int64_t>(bytes);
    constexpr std::int64_t page = 4096;
    workers_.run(reinterpret_cast<void*>(move_bytes), words.data(),
                 high - low < bytes ? Division{size} : divide(size, 1, page, machine_));
  }

  void use_stream(void* /*stream*/) override {}
  void call_out(const std::function<void(void*)>& code) override { code(nullptr); }

  [[nodiscard]] bool has_failed() const override { return latch_.is_claimed != 0; }
  const jit::FailureRecord& wait() override { return record_; }

private:
  Machine machine_;
  const Workers& workers_;
  jit::Pool& pool_;
  jit::FailureRecord record_;
  jit::FailureLatch latch_{0, &record_};
};

class CpuDevice final : public jit::Device {
public:
  explicit CpuDevice(const BackendOptions& options)
      : dialect_(host_dialect(options.fast_math)), workers_(options.threads),
        machine_{vector_bytes(), workers_.count()},
        pool_(std::make_shared<jit::Pool>(ir::allocate_host, ir::host_memory_bytes() / 4)) {}

  [[nodiscard]] std::string backend_name() const override { return "cpu"; }

  [[nodiscard]] std::string device_name() const override {
    return processor_name() + ", " + std::to_string(machine_.threads) +
           (machine_.threads == 1 ? " thread, " : " threads, ") +
           std::to_string(8 * machine_.vector_bytes) + "-bit vectors";
  }

  [[nodiscard]] Stats stats() const override {
    return {.bytes_in_use = pool_->in_use().now(), .peak_bytes_in_use = pool_->in_use().peak()};
  }

  void release_memory() override { pool_->release_memory(); }
  [[nodiscard]] bool is_fast_math() const override { return dialect_.is_fast_math; }

  [[nodiscard]] ir::DeviceId id() const override { return {}; }
  void wait_for_application() noexcept override {}

  ir::Block allocate(std::size_t bytes) override {
    return bytes <= jit::Pool::smallest_block ? pool_->allocate_host_line(bytes)
                                              : pool_->allocate(bytes);
  }

  ir::Block resident(ir::Buffer& buffer) override {
    return buffer.bytes() == 0 ? allocate(0) : ir::Block(ir::Block(), buffer.on_host().get());
  }

  ir::Block take_over(ir::Buffer& buffer) override { return buffer.give_up(nullptr); }

  std::shared_ptr<ir::Buffer> adopt(ir::Block block, std::size_t bytes) override {
    return std::make_shared<ir::Buffer>(std::move(block), bytes);
  }

  [[nodiscard]] bool gains_in_place(std::size_t bytes) const override {
    return bytes >= least_overwritten_bytes;
  }

  [[nodiscard]] bool suits(const jit::KernelTraits& traits, jit::Sizes sizes) const override {
    return cpu::suits(traits, sizes);
  }

  [[nodiscard]] jit::Variant choose(const jit::KernelTraits& traits, jit::Sizes /*sizes*/,
                                    jit::Sizes whole) const override {
    return choose_variant(traits, whole, machine_);
  }

  [[nodiscard]] std::string code_target() const override {
    return host_target(dialect_.is_fast_math);
  }

  jit::Code load(const jit::Binary& binary) override { return load_on_host(binary); }

  jit::Binary compile(const compiler::Kernel& kernel, jit::Variant variant) override {
    return compile_for_host(writer_for(kernel, variant), dialect_.is_fast_math);
  }

  std::string source(const compiler::Kernel& kernel, jit::Variant variant) override {
    return llvm_ir_for_host(writer_for(kernel, variant), dialect_.is_fast_math);
  }

  std::unique_ptr<jit::Queue> open_queue() override {
    return std::make_unique<CpuQueue>(machine_, workers_, *pool_);
  }

private:
  [[nodiscard]] jit::ModuleWriter writer_for(const compiler::Kernel& kernel,
                                             jit::Variant variant) const {
    return halves_of(skeleton_of(kernel.body), variant).module_writer(dialect_, kernel, variant);
  }

  jit::Dialect dialect_;
  Workers workers_;
  Machine machine_;
  std::shared_ptr<jit::Pool> pool_;
};

} // namespace

std::unique_ptr<jit::Device> make_device(const BackendOptions& options) {
  math_libraries(vector_bytes());
  return std::make_unique<CpuDevice>(options);
}

} // namespace weft::cpu
