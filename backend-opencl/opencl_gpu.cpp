// Any device through OpenCL. The runtime builds each kernel from OpenCL C, and its binary is what
// the disk cache keeps.
#include "backend-opencl/opencl_gpu.hpp"

#include <deque>
#include <limits>

#include <weft/error.hpp>

#include "backend-opencl/devices.hpp"
#include "backend-opencl/kernel.hpp"
#include "backend-opencl/source_writer.hpp"
#include "backend-ptx/ptxas_faults.hpp"
#include "dsl/src/ir/failure.hpp"
#include "dsl/src/run/fork.hpp"

namespace weft::opencl {
namespace {

cl_device_id find_device(int ordinal) {
  if (ordinal < 0 || ordinal >= device_count()) {
    throw BackendError("opencl: there is no device " + std::to_string(ordinal) +
                       "; this machine has " + std::to_string(device_count()) +
                       ", numbered from 0");
  }
  return all_devices()[ordinal];
}

class OpenClGpu final : public gpu::Gpu {
public:
  explicit OpenClGpu(const BackendOptions& options)
      : ordinal_(options.device), device_(find_device(ordinal_)),
        writer_(capabilities_of(device_), options.fast_math),
        options_(build_options(writer_.capabilities(), options.fast_math)),
        context_(Context::of(device_)) {}

  [[nodiscard]] std::string backend_name() const override { return "opencl"; }
  [[nodiscard]] std::string device_name() const override { return name_of(device_); }
  [[nodiscard]] const gpu::Geometry& geometry() const override { return writer_.geometry(); }
  [[nodiscard]] const jit::Dialect& dialect() const override { return writer_.dialect(); }
  [[nodiscard]] const gpu::Intrinsics& intrinsics() const override { return writer_; }
  [[nodiscard]] const void* identity() const override { return &context_; }
  [[nodiscard]] ir::DeviceId id() const override { return {ir::DeviceKind::OpenCl, ordinal_}; }
  [[nodiscard]] std::size_t memory_bytes() const override { return context_.memory_bytes(); }
  bool holds(const void* address) override {
    return context_.find(jit::word_of(address)).has_value();
  }
  bool is_managed(const void* /*address*/) override { return false; }

  [[nodiscard]] std::string code_target() const override { return identity_of(device_) + options_; }
  std::string source(const jit::ModuleWriter& write) override { return writer_.write(write).bytes; }

  jit::Binary compile(const jit::ModuleWriter& write) override {
    jit::Binary binary = writer_.write(write);
    const char* text = binary.bytes.c_str();
    const Owned<cl_program> program = built(
        api_.program_from_source.make(api_.release_program, context_.handle(), 1, &text, nullptr));
    binary.bytes.assign(ask<std::size_t>(api_.program_info, program.get(), CL_PROGRAM_BINARY_SIZES),
                        0);
    char* bytes = binary.bytes.data();
    api_.program_info(program.get(), CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes),
                      nullptr);
    // NVIDIA's binary is PTX, for the same faulty assembler as CUDA's. In a kernel of one line, it
    // makes 5 of `max(max(-x, y), -z)` with 5, -9 and 3.
    if (writer_.capabilities().takes_ptx)
      binary.bytes = ptx::avoiding_ptxas_faults(std::move(binary.bytes));
    return binary;
  }

  jit::Code load(const jit::Binary& binary) override {
    const std::size_t size = binary.bytes.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.bytes.data());
    const Owned<cl_program> program = built(api_.program_from_binary.make(
        api_.release_program, context_.handle(), 1, &device_, &size, &bytes, nullptr));
    const Capabilities& device = writer_.capabilities();
    const auto kernels = std::make_shared<std::deque<Kernel>>();
    jit::Code code{{}, kernels};
    for (const std::string& entry : binary.entries) {
      Kernel& kernel = kernels->emplace_back(context_, program.get(), Signature::from_text(entry),
                                             device.parameter_bytes);
      if (geometry().warp_size > 1 && !device.takes_ptx)
        kernel.require_sub_groups_of(geometry().warp_size);
      code.entries.push_back(&kernel);
    }
    return code;
  }

  void enter() override { require_own_opencl(); }
  void leave() noexcept override {}
  /// A CUDA stream means as little here as on the CPU.
  std::shared_ptr<void> use_stream(void* /*stream*/) override { return nullptr; }
  void call_out(const std::function<void(void*)>& code) override { code(nullptr); }
  void wait_for_application() noexcept override {}

  ir::Block allocate(std::size_t bytes) override { return context_.allocate(bytes); }
  ir::Block allocate_mapped(std::size_t /*bytes*/) override {
    ir::internal_error("OpenCL maps no memory of the host");
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    const Context::Place to = place_of(device);
    api_.write(context_.queue(), to.buffer, CL_TRUE, to.offset, bytes, host, 0, nullptr, nullptr);
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    const Context::Place from = place_of(device);
    api_.read(context_.queue(), from.buffer, CL_TRUE, from.offset, bytes, host, 0, nullptr,
              nullptr);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const Context::Place source = place_of(from);
    const Context::Place target = place_of(to);
    api_.copy(context_.queue(), source.buffer, target.buffer, source.offset, target.offset, bytes,
              0, nullptr, nullptr);
  }

  void clear(void* device, std::size_t bytes) override {
    if (bytes == 0) return;
    const Context::Place place = place_of(device);
    const cl_uint zero = 0;
    const std::size_t unit = (place.offset | bytes) % sizeof zero == 0 ? sizeof zero : 1;
    api_.fill(context_.queue(), place.buffer, &zero, unit, place.offset, bytes, 0, nullptr,
              nullptr);
  }

  void launch(void* entry, gpu::Grid grid, std::span<ir::Bits> words) override {
    if (grid.blocks > std::numeric_limits<int>::max()) {
      throw UnsupportedError("opencl: an operation needs " + std::to_string(grid.blocks) +
                             " work-groups, more than a launch can have; split the array");
    }
    require_compiler(); // A driver may compile again for the launch's sizes.
    static_cast<const Kernel*>(entry)->launch(grid, words);
  }

  std::unique_ptr<gpu::Graph> record(std::span<gpu::Launch> /*launches*/) override {
    ir::internal_error("OpenCL replays no graphs");
  }

  void wait() override { api_.finish(context_.queue()); }

private:
  [[nodiscard]] Context::Place place_of(const void* address) const {
    return context_.place_of(jit::word_of(address));
  }

  [[nodiscard]] Owned<cl_program> built(Owned<cl_program> program) const {
    require_compiler();
    const cl_int status =
        api_.build.unchecked(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
    watch_for_exit();
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      throw BackendError(
          "opencl: " + device_name() + " cannot build a kernel:\n" +
          ask<std::string>(api_.build_info, program.get(), device_, CL_PROGRAM_BUILD_LOG));
    }
    check(status, "clBuildProgram");
    return program;
  }

  const Api& api_ = Api::instance();
  int ordinal_;
  cl_device_id device_;
  SourceWriter writer_;
  std::string options_;
  Context& context_;
};

} // namespace

std::shared_ptr<gpu::Gpu> open_gpu(const BackendOptions& options) {
  return std::make_shared<OpenClGpu>(options);
}

int device_count() { return static_cast<int>(all_devices().size()); }

} // namespace weft::opencl
