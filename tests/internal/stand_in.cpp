#include "tests/internal/stand_in.hpp"

#include <cstring>

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <weft/error.hpp>

#include "backend-llvm-cpu/host.hpp"
#include "backend-opencl/source_writer.hpp"
#include "backend-ptx/libdevice.hpp"
#include "backend-ptx/nvptx.hpp"
#include "tests/internal/fibres.hpp"

namespace weft::test {
namespace {

using jit::Builder;
using jit::Reg;
using jit::Type;

class FibreIntrinsics final : public gpu::Intrinsics {
public:
  explicit FibreIntrinsics(int warp_size) : warp_size_(warp_size) {}

  void declare_kernel(Builder& /*builder*/, gpu::LaunchBounds /*bounds*/) const override {}
  Reg thread(Builder& b) const override { return call(b, fibres::thread, Type::I32, {}); }
  Reg block(Builder& b) const override { return call(b, fibres::block, Type::I32, {}); }
  void barrier(Builder& b) const override { call(b, fibres::barrier, {}, {}); }

  [[nodiscard]] Reg shuffle(Reg value, Reg source) const override {
    return call(*value.builder, fibres::shuffle, Type::I32, {value, source});
  }

  [[nodiscard]] Reg ballot(Reg condition) const override {
    Builder& b = *condition.builder;
    const Reg bits = call(b, fibres::ballot, Type::I64, {b.cast(Type::I32, condition)});
    return b.cast(warp_size_ > 32 ? Type::I64 : Type::I32, bits);
  }

  void sync_warp(Builder& b) const override { call(b, fibres::sync_warp, {}, {}); }

  jit::Pointer shared_memory(Builder& b) const override {
    return b.pointer(Type::U8, call(b, fibres::shared_memory, Type::I64, {}));
  }

  /// A fragment is only its place: an address, the steps to the next line and term, and the thread.
  [[nodiscard]] jit::Regs load_fragment(const gpu::Fragment& fragment) const override {
    Builder& b = *fragment.in_warp.builder;
    const Reg pitch = like(fragment.in_warp, fragment.pitch);
    const Reg one = like(pitch, 1);
    return {b.address(fragment.corner), fragment.runs_along_terms ? pitch : one,
            fragment.runs_along_terms ? one : pitch, fragment.in_warp};
  }

  [[nodiscard]] jit::Regs multiply_add(const jit::Regs& left, const jit::Regs& right,
                                       const jit::Regs& totals) const override {
    const Type type = totals.front().type;
    const Type factors = type == Type::F32 ? Type::F16 : type;
    const gpu::MatrixUnit unit(warp_size_, factors);
    const Reg in_warp = left[3];
    Builder& b = *in_warp.builder;
    const jit::Vars sums(totals);
    b.for_(like(in_warp, 0), like(in_warp, unit.terms), [&](Reg term) {
      const auto at = [&](const jit::Regs& side, Reg line) {
        return b.cast(type,
                      b.load(b.pointer(factors, side[0]) + (line * side[1] + term * side[2])));
      };
      jit::Regs next = sums.get();
      for (int k = 0; k != 8; ++k) {
        const Reg row = in_warp / unit.group_size + k / 2 % 2 * (unit.rows / 2);
        const Reg column = in_warp % unit.group_size * 2 + (k % 2 + k / 4 * (unit.columns / 2));
        next[k] = next[k] + at(left, row) * at(right, column);
      }
      sums.set(next);
    });
    return sums.get();
  }

private:
  /// Calls by address, as kernels are linked against nothing of this program.
  template <class F>
  static Reg call(Builder& b, F* function, std::optional<Type> result, const jit::Regs& operands) {
    const Reg returned = b.call("placeholder", result, operands, Builder::Effects::Any);
    llvm::Function* placeholder = b.function().getParent()->getFunction("placeholder");
    const Reg address = b.constant(Type::U64, reinterpret_cast<std::uintptr_t>(function));
    placeholder->replaceAllUsesWith(b.pointer(Type::U8, address).raw);
    placeholder->eraseFromParent();
    return returned;
  }

  int warp_size_;
};

class LaunchList final : public gpu::Graph {
public:
  LaunchList(gpu::Gpu& gpu, std::span<gpu::Launch> launches)
      : gpu_(gpu), launches_(launches.begin(), launches.end()) {}

  void change(std::size_t number, gpu::Launch& launch) override { launches_[number] = launch; }
  void replay() override {
    for (auto& [entry, grid, words] : launches_)
      gpu_.launch(entry, grid, {words.data(), words.size()});
  }

private:
  gpu::Gpu& gpu_;
  std::vector<gpu::Launch> launches_;
};

gpu::Geometry geometry_of(Model model) {
  switch (model) {
    case Model::Portable:
      return {.warp_size = 1,
              .block_size = 16,
              .largest_block = 16,
              .multiprocessors = 3,
              .blocks_per_multiprocessor = 2,
              .shared_bytes = 2048,
              .most_shared_bytes = 64 << 10,
              .longest_run = 4,
              .has_forward_progress = false,
              .replays_graphs = false};
    case Model::Warp64:
      return {.warp_size = 64,
              .largest_block = 256,
              .multiprocessors = 2,
              .blocks_per_multiprocessor = 2,
              .most_shared_bytes = 64 << 10,
              .longest_run = 4};
    case Model::Cuda: break;
  }
  return {.warp_size = 4,
          .block_size = 16,
          .multiprocessors = 3,
          .blocks_per_multiprocessor = 2,
          .shared_bytes = 2048,
          .most_shared_bytes = 64 << 10, // As the least of real GPUs.
          .longest_run = 4,
          .multiplies_halves = true,
          .multiplies_doubles = true};
}

class StandIn : public gpu::Gpu {
public:
  explicit StandIn(Model model = Model::Cuda)
      : is_cuda_(model != Model::Portable), geometry_(geometry_of(model)) {
    dialect_.is_simt = true;
    dialect_.adds_floats_atomically &= is_cuda_;
    dialect_.has_narrow_atomic_stores = is_cuda_;
    dialect_.keeps_record_in_latch = !is_cuda_;
    dialect_.quirks = {.ignores_alignment = true, .flushes_atomic_sums = is_cuda_};
  }

  [[nodiscard]] std::string backend_name() const override {
    return is_cuda_ ? "ptx-host" : "opencl-host";
  }
  [[nodiscard]] std::string device_name() const override { return "fibres on the host"; }
  [[nodiscard]] const gpu::Geometry& geometry() const override { return geometry_; }
  [[nodiscard]] const jit::Dialect& dialect() const override { return dialect_; }
  [[nodiscard]] const gpu::Intrinsics& intrinsics() const override { return intrinsics_; }
  [[nodiscard]] const void* identity() const override { return this; }
  [[nodiscard]] ir::DeviceId id() const override {
    return {is_cuda_ ? ir::DeviceKind::Cuda : ir::DeviceKind::OpenCl, 0};
  }
  bool holds(const void* /*address*/) override { return true; }
  bool is_managed(const void* /*address*/) override { return false; }
  [[nodiscard]] std::size_t memory_bytes() const override { return std::size_t{1} << 30; }

  /// The code holds addresses in this process.
  [[nodiscard]] std::string code_target() const override {
    return std::to_string(reinterpret_cast<std::uintptr_t>(fibres::thread)) +
           cpu::host_target(false);
  }
  jit::Code load(const jit::Binary& binary) override { return cpu::load_on_host(binary); }
  jit::Binary compile(const jit::ModuleWriter& write) override {
    // The IR is still optimised. Good x86 code would take longer to make than it saves.
    const auto write_for_quick_code = [&](jit::Module& module) {
      std::vector<std::string> entries = write(module);
      for (const std::string& name : entries) {
        llvm::Function* entry = module.llvm().getFunction(name);
        entry->addFnAttr(llvm::Attribute::OptimizeNone);
        entry->addFnAttr(llvm::Attribute::NoInline);
      }
      return entries;
    };
    return cpu::compile_for_host(write_for_quick_code, false);
  }
  std::string source(const jit::ModuleWriter& write) override {
    return cpu::llvm_ir_for_host(write, false);
  }

  void enter() override {}
  void leave() noexcept override {}
  std::shared_ptr<void> use_stream(void* /*stream*/) override { return nullptr; }
  void call_out(const std::function<void(void*)>& code) override { code(nullptr); }

  ir::Block allocate(std::size_t bytes) override {
    if (bytes > memory_bytes())
      throw OutOfMemoryError("cannot allocate " + std::to_string(bytes) + " bytes on the stand-in");
    ir::Block block = ir::allocate_host(bytes);
    std::memset(block.get(), 0xa5, bytes);
    return block;
  }

  ir::Block allocate_mapped(std::size_t bytes) override { return allocate(bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void clear(void* device, std::size_t bytes) override { std::memset(device, 0, bytes); }

  void launch(void* entry, gpu::Grid grid, std::span<ir::Bits> words) override {
    if (grid.blocks < 1) throw BackendError("a launch has no blocks, which CUDA would refuse");
    if (grid.block_size > geometry_.largest_block) throw BackendError("a block is too large");
    fibres::run_grid(grid, geometry_.warp_size,
                     [&] { reinterpret_cast<void (*)(const ir::Bits*)>(entry)(words.data()); });
  }

  std::unique_ptr<gpu::Graph> record(std::span<gpu::Launch> launches) override {
    return std::make_unique<LaunchList>(*this, launches);
  }

  void wait() override {}
  void wait_for_application() noexcept override {}

private:
  bool is_cuda_;
  gpu::Geometry geometry_;
  jit::Dialect dialect_ = cpu::host_dialect(false);
  FibreIntrinsics intrinsics_{geometry_.warp_size};
};

class OpenClWriter final : public StandIn {
public:
  OpenClWriter(const opencl::Capabilities& device, bool is_fast_math)
      : StandIn(Model::Portable), writer_(device, is_fast_math) {}
  [[nodiscard]] const gpu::Geometry& geometry() const override { return writer_.geometry(); }
  [[nodiscard]] const jit::Dialect& dialect() const override { return writer_.dialect(); }
  [[nodiscard]] const gpu::Intrinsics& intrinsics() const override { return writer_; }
  std::string source(const jit::ModuleWriter& write) override { return writer_.write(write).bytes; }

private:
  opencl::SourceWriter writer_;
};

class PtxWriter final : public StandIn {
public:
  explicit PtxWriter(bool is_fast_math) : compiler_(90, is_fast_math) {}
  [[nodiscard]] const gpu::Geometry& geometry() const override { return geometry_; }
  [[nodiscard]] const jit::Dialect& dialect() const override { return compiler_.dialect(); }
  [[nodiscard]] const gpu::Intrinsics& intrinsics() const override {
    return ptx::PtxCompiler::intrinsics();
  }
  std::string source(const jit::ModuleWriter& write) override {
    return compiler_.compile(write).bytes;
  }

private:
  gpu::Geometry geometry_{.multiprocessors = 132,
                          .most_shared_bytes = 227 << 10,
                          .multiplies_halves = true,
                          .multiplies_doubles = true};
  ptx::PtxCompiler compiler_;
};

} // namespace

std::shared_ptr<gpu::Gpu> make_stand_in(Model model) { return std::make_shared<StandIn>(model); }

std::shared_ptr<gpu::Gpu> make_opencl_writer(const opencl::Capabilities& device,
                                             bool is_fast_math) {
  return std::make_shared<OpenClWriter>(device, is_fast_math);
}

std::shared_ptr<gpu::Gpu> make_ptx_writer(bool is_fast_math) {
  try {
    ptx::read_libdevice();
    return std::make_shared<PtxWriter>(is_fast_math);
  } catch (const BackendError&) {
    return nullptr;
  }
}

} // namespace weft::test
