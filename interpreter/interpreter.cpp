// Runs a program's array operations one after another, each into a fresh array.
#include "interpreter/interpreter.hpp"

#include <atomic>
#include <utility>

#include "dsl/src/buffer.hpp"
#include "interpreter/arrays.hpp"
#include "interpreter/schedule.hpp"

namespace weft::interpreter {
namespace {

struct Counters {
  std::atomic<std::int64_t> operations_run = 0;
  ByteCount bytes_in_use = std::make_shared<ByteCount::element_type>(0);
};

ir::StoragePtr without_borrowed_buffers(const ir::Storage& array) {
  auto copy = std::make_shared<ir::Storage>(array);
  for (auto& leaf : copy->leaves) leaf = ir::owned(leaf);
  return copy;
}

class Executable final : public ir::Executable {
public:
  Executable(ir::Program program, std::shared_ptr<Counters> counters)
      : program_(std::move(program)), steps_(schedule(program_)), counters_(std::move(counters)) {}

  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& bindings) const override {
    Evaluator scalars(program_, bindings);
    for (const auto& [operation, dead] : steps_) {
      ++counters_->operations_run;
      scalars.storage_of(*operation) = compute_array(*operation, scalars, counters_->bytes_in_use);
      for (const ir::Node* array : dead) scalars.storage_of(*array).reset();
    }
    std::vector<ir::StoragePtr> results;
    for (const ir::ArrayExpr& result : program_.results())
      results.push_back(without_borrowed_buffers(*scalars.storage_of(*result)));
    return results;
  }

private:
  ir::Program program_;
  std::vector<Step> steps_;
  std::shared_ptr<Counters> counters_;
};

class Engine final : public ir::Engine {
public:
  [[nodiscard]] std::string name() const override { return "interpreter"; }
  [[nodiscard]] std::string device_name() const override { return "one host thread"; }

  [[nodiscard]] Stats stats() const override {
    return {.kernels_launched = counters_->operations_run,
            .bytes_in_use = *counters_->bytes_in_use};
  }

  std::shared_ptr<const ir::Executable> prepare(const ir::Program& program) override {
    ir::verify(program);
    return std::make_shared<Executable>(program, counters_);
  }

  Plan explain(const ir::Program& program) override {
    ir::verify(program);
    return describe(program);
  }

private:
  std::shared_ptr<Counters> counters_ = std::make_shared<Counters>();
};

} // namespace

std::shared_ptr<ir::Engine> make_engine() { return std::make_shared<Engine>(); }

} // namespace weft::interpreter
