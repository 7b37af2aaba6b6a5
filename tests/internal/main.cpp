// Runs the conformance cases on back ends that only tests have, and the tests of the internals.
//
//   weft-internal-tests MODE [doctest's options]
//
//   cpu-wide       the CPU, with the 64-bit indices that otherwise only huge arrays get,
//                  and overwriting dead operands at any size
//   ptx-host       the GPU skeletons, on the host stand-in; if ptxas is installed, each kernel is
//                  also written as PTX and checked by it
//   portable-wide  the stand-in as the poorest OpenCL device, and otherwise as cpu-wide
//   warp-64-wide   the stand-in with warps of 64 threads, likewise
#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>

#include <doctest/doctest.h>

#include "backend-llvm-cpu/device.hpp"
#include "gpu/device.hpp"
#include "jit/runtime/engine.hpp"
#include "tests/internal/ptxas.hpp"
#include "tests/internal/stand_in.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/environment.hpp"

namespace weft::test {
namespace {

/// Another device, but for what it is told to do otherwise.
class AlteredDevice final : public jit::Device {
public:
  AlteredDevice(std::unique_ptr<Device> inner, bool is_wide, std::unique_ptr<Device> ptx_writer)
      : inner_(std::move(inner)), is_wide_(is_wide), ptx_writer_(std::move(ptx_writer)) {}

  [[nodiscard]] jit::Variant choose(const jit::KernelTraits& traits, jit::Sizes sizes,
                                    jit::Sizes whole) const override {
    jit::Variant variant = inner_->choose(traits, sizes, whole);
    variant.vectorisation.allows_narrowing = !is_wide_;
    return variant;
  }

  jit::Binary compile(const compiler::Kernel& kernel, jit::Variant variant) override {
    // A shape is made for one geometry. kernels.cpp assembles those skeletons.
    if (ptx_writer_ && variant.shape == jit::Shape())
      check_with_ptxas(ptx_writer_->source(kernel, variant));
    return inner_->compile(kernel, variant);
  }

  [[nodiscard]] std::string backend_name() const override {
    return inner_->backend_name() + (is_wide_ ? "-wide" : "");
  }
  [[nodiscard]] bool suits(const jit::KernelTraits& traits, jit::Sizes sizes) const override {
    return inner_->suits(traits, sizes);
  }
  [[nodiscard]] bool gains_in_place(std::size_t bytes) const override {
    return is_wide_ ? bytes != 0 : inner_->gains_in_place(bytes);
  }
  [[nodiscard]] std::string device_name() const override { return inner_->device_name(); }
  [[nodiscard]] Stats stats() const override { return inner_->stats(); }
  void release_memory() override { inner_->release_memory(); }
  [[nodiscard]] bool is_fast_math() const override { return inner_->is_fast_math(); }
  [[nodiscard]] ir::DeviceId id() const override { return inner_->id(); }
  void wait_for_application() noexcept override { inner_->wait_for_application(); }
  [[nodiscard]] std::string code_target() const override { return inner_->code_target(); }
  jit::Code load(const jit::Binary& binary) override { return inner_->load(binary); }
  ir::Block allocate(std::size_t bytes) override { return inner_->allocate(bytes); }
  ir::Block take_over(ir::Buffer& buffer) override { return inner_->take_over(buffer); }
  ir::Block resident(ir::Buffer& buffer) override { return inner_->resident(buffer); }
  std::unique_ptr<jit::Queue> open_queue() override { return inner_->open_queue(); }

  std::shared_ptr<ir::Buffer> adopt(ir::Block block, std::size_t bytes) override {
    return inner_->adopt(std::move(block), bytes);
  }

  std::string source(const compiler::Kernel& kernel, jit::Variant variant) override {
    return inner_->source(kernel, variant);
  }

private:
  std::unique_ptr<Device> inner_;
  bool is_wide_;
  std::unique_ptr<Device> ptx_writer_;
};

std::optional<Backend> under_test;

std::unique_ptr<jit::Device> ptx_writer_if_installed() {
  const auto gpu = make_ptx_writer();
  if (gpu && is_ptxas_installed()) return gpu::make_device(gpu);
  std::cout << "SKIPPED checking PTX: it needs ptxas on the PATH, and libdevice\n";
  return nullptr;
}

void set_up(std::string_view mode) {
  auto ptx_writer = mode == "ptx-host" ? ptx_writer_if_installed() : nullptr;
  Model model = Model::Cuda;
  if (mode == "portable-wide") model = Model::Portable;
  if (mode == "warp-64-wide") model = Model::Warp64;
  auto device = mode == "cpu-wide" ? cpu::make_device({}) : gpu::make_device(make_stand_in(model));
  under_test.emplace(jit::make_engine(std::make_unique<AlteredDevice>(
      std::move(device), mode.ends_with("wide"), std::move(ptx_writer))));
}

} // namespace

std::vector<Backend> backends() { return {*under_test}; }

std::int64_t largest_size() { return 70'000; }

} // namespace weft::test

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode != "cpu-wide" && mode != "ptx-host" && mode != "portable-wide" &&
      mode != "warp-64-wide") {
    std::cerr << "the first argument must be cpu-wide, ptx-host, portable-wide or warp-64-wide\n";
    return EXIT_FAILURE;
  }
  weft::test::set_environment();
  weft::test::set_up(mode);
  return doctest::Context(argc, argv).run();
}
