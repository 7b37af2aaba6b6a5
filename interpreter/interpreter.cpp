// The interpreter as a back end.
#include "interpreter/interpreter.hpp"

#include <cstring>
#include <utility>

#include "dsl/src/derivative/expand.hpp"
#include "dsl/src/memory/buffer.hpp"
#include "dsl/src/run/cut_inputs.hpp"
#include "dsl/src/transform/associativity.hpp"
#include "dsl/src/transform/expand.hpp"
#include "interpreter/describe.hpp"
#include "interpreter/runner.hpp"

namespace weft::interpreter {
namespace {

ir::StoragePtr without_borrowed_buffers(const ir::Storage& array, const ir::Signature& signature) {
  auto copy = std::make_shared<ir::Storage>(array);
  for (std::size_t leaf = 0; leaf != copy->leaves.size(); ++leaf)
    copy->leaves[leaf] = ir::owned(copy->leaves[leaf], signature.leaves[leaf]);
  return copy;
}

/// The interpreter is given each program anew, so its host scalars never change.
ir::Program primitives_of(const ir::Program& program) {
  ir::require_whole_inputs(program.bindings());
  const auto value_of = [](const ir::Node& constant) {
    const auto [value, role] = std::get<ir::Constant>(constant.form);
    return role != ir::Constant::Role::Extent ? std::optional(value) : std::nullopt;
  };
  return ir::expand_composites(
      ir::expand_derivatives(ir::choose_bracketing(program, value_of), value_of));
}

class Executable final : public ir::Executable {
public:
  Executable(ir::Program program, std::shared_ptr<Counters> counters)
      : program_(std::move(program)), counters_(std::move(counters)) {}

  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& bindings,
                                                const ir::Request& request) const override {
    std::vector<ir::StoragePtr> results = compute_results(program_, bindings, request, *counters_);
    for (std::size_t k = 0; k != results.size(); ++k)
      results[k] = without_borrowed_buffers(*results[k], program_.results()[k]->signature);
    if (request.destinations.empty()) return results;
    auto destination = request.destinations.begin();
    for (const ir::StoragePtr& result : results) {
      for (std::size_t leaf = 0; leaf != result->leaves.size(); ++leaf, ++destination) {
        destination->check_fit(result->extents);
        if (destination->bytes != 0)
          std::memmove(destination->data, detail::host_data(*result, leaf), destination->bytes);
      }
    }
    return {};
  }

private:
  ir::Program program_;
  std::shared_ptr<Counters> counters_;
};

class Engine final : public ir::Engine {
public:
  [[nodiscard]] std::string name() const override { return "interpreter"; }
  [[nodiscard]] std::string device_name() const override { return "one host thread"; }

  [[nodiscard]] Stats stats() const override {
    return {.kernels_launched = counters_->operations_run,
            .bytes_in_use = counters_->bytes_in_use->now(),
            .peak_bytes_in_use = counters_->bytes_in_use->peak()};
  }

  void release_memory() override { counters_->bytes_in_use->restart_peak(); }

  [[nodiscard]] ir::DeviceId device() const override { return {}; }
  ir::Block resident(ir::Buffer& buffer) override { return buffer.on_host(); }
  std::shared_ptr<ir::Buffer> allocate(std::size_t bytes) override {
    return std::make_shared<ir::Buffer>(ir::allocate_host(bytes), bytes);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void copy_within(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void wait_for_application() noexcept override {}
  [[nodiscard]] bool can_spread() const override { return false; }

  std::shared_ptr<const ir::Executable> prepare(const ir::Program& program) override {
    return std::make_shared<Executable>(primitives_of(program), counters_);
  }

  Plan explain(const ir::Program& program) override { return describe(primitives_of(program)); }

private:
  std::shared_ptr<Counters> counters_ = std::make_shared<Counters>();
};

} // namespace

std::shared_ptr<ir::Engine> make_engine() { return std::make_shared<Engine>(); }

} // namespace weft::interpreter
