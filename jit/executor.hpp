#pragma once

#include <atomic>
#include <deque>
#include <memory>

#include "compiler/plan.hpp"
#include "dsl/src/engine.hpp"
#include "jit/kernel_cache.hpp"

namespace weft::jit {

class HostValues;

/// What all the plans of one back end share.
struct Runtime {
  Runtime(std::unique_ptr<Device> owned, const CacheSettings& settings)
      : device(std::move(owned)), kernels(*device, settings) {}

  std::unique_ptr<Device> device;
  KernelCache kernels;
  std::atomic<std::int64_t> launched_count = 0;
};

/// Runs a plan's steps on a device.
class Executor final : public ir::Executable {
public:
  Executor(std::shared_ptr<Runtime> runtime, compiler::Plan plan);

  [[nodiscard]] const compiler::Plan& plan() const { return plan_; }
  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& bindings) const override;
  /// The code of each kernel for these sizes, and for a typical one where a size depends on data.
  [[nodiscard]] std::string source(const ir::Bindings& bindings) const;

private:
  class Run;

  [[nodiscard]] bool prefers_others(const compiler::Launch& launch, Sizes sizes) const;
  [[nodiscard]] std::string source(const compiler::Launch& launch, HostValues& host) const;

  std::shared_ptr<Runtime> runtime_;
  compiler::Plan plan_;
  mutable std::deque<Variants> variants_; ///< By the launches' numbers.
};

} // namespace weft::jit
