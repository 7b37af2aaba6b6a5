#include "jit/executor.hpp"

#include <algorithm>

#include "jit/host_values.hpp"

namespace weft::jit {
namespace {

using compiler::BufferId;
using compiler::Launch;

Words argument_words(const Launch& launch, HostValues& host) {
  Words words(first_argument_word);
  for (const compiler::Value argument : launch.arguments) words.push_back(host.bits(argument));
  return words;
}

std::span<const Bits> arguments_in(const Words& words, const Launch& launch) {
  return {words.data() + first_argument_word, launch.arguments.size()};
}

Sizes sizes_of(const Launch& launch, HostValues& host) {
  const auto extent = [&](std::size_t k) {
    return k < launch.kernel->body.extents.size() ? host.integer(launch.arguments[k]) : 0;
  };
  return {extent(0), extent(1), extent(2)};
}

} // namespace

class Executor::Run {
public:
  Run(const Executor& executor, const ir::Bindings& bindings)
      : executor_(executor), plan_(executor.plan_), device_(*executor.runtime_->device),
        host_(plan_, bindings), buffers_(plan_.buffers.size()), queue_(device_.open_queue()) {
    for (const auto& [binding, array] : plan_.array_inputs) {
      for (std::size_t leaf = 0; leaf != array.leaves.size(); ++leaf)
        buffers_[array.leaves[leaf]].input = bindings.arrays[binding]->leaves[leaf];
    }
  }

  std::vector<ir::StoragePtr> results() {
    perform(plan_.steps);
    wait();
    std::vector<ir::StoragePtr> arrays;
    for (const compiler::StoredArray& result : plan_.results) arrays.push_back(storage_of(result));
    return arrays;
  }

private:
  /// An input gets its block only when a kernel needs one.
  struct Slot {
    Block block;
    std::shared_ptr<ir::Buffer> input;
  };

  std::size_t bytes_of(BufferId buffer) {
    return ir::bytes_for(plan_.buffers[buffer].type, host_.integer(plan_.buffers[buffer].count));
  }

  void* address_of(BufferId buffer) {
    Slot& slot = buffers_[buffer];
    if (slot.block.get() == nullptr) slot.block = device_.resident(*slot.input);
    return slot.block.get();
  }

  ir::StoragePtr storage_of(const compiler::StoredArray& array) {
    ir::Storage storage{host_.integers(array.extents), 1, {}};
    for (const std::int64_t extent : storage.extents) storage.size *= extent;
    for (const BufferId leaf : array.leaves) {
      const auto& [block, input] = buffers_[leaf];
      const std::size_t bytes = ir::bytes_for(plan_.buffers[leaf].type, storage.size);
      storage.leaves.push_back(input ? ir::owned(input) : device_.adopt(block, bytes));
    }
    return std::make_shared<ir::Storage>(std::move(storage));
  }

  [[noreturn]] void fail(std::int64_t site, std::span<const std::int64_t> details) const {
    const auto& [complaint, where] = plan_.sites[site];
    ir::raise(complaint, where, details);
  }

  void wait() {
    const FailureRecord& record = queue_->wait();
    if (record.site != FailureRecord::no_site) fail(record.site, record.details);
  }

  void perform(const compiler::Allocate& step) {
    buffers_[step.buffer].block = device_.allocate(bytes_of(step.buffer));
  }

  void perform(const compiler::Release& step) { buffers_[step.buffer] = {}; }

  void perform(const compiler::Check& step) {
    if (host_.bits(step.failure.failed) == 0) return;
    wait(); // A kernel's failure came first.
    fail(host_.integer(step.failure.site), host_.integers(step.failure.details));
  }

  void perform(const compiler::ReadScalar& step) {
    Bits value = 0;
    queue_->read(&value, address_of(step.buffer), ir::bytes_of(plan_.buffers[step.buffer].type));
    wait();
    host_.set(step.symbol, value);
  }

  void perform(const Launch& launch) {
    const Sizes sizes = sizes_of(launch, host_);
    if (executor_.prefers_others(launch, sizes)) {
      for (const Launch& other : launch.otherwise) perform(other);
      return;
    }
    if (sizes.first == 0) return;
    Words words = argument_words(launch, host_);
    words[latch_word] = word_of(queue_->latch());
    for (const BufferId buffer : launch.buffers) words.push_back(word_of(address_of(buffer)));

    Runtime& runtime = *executor_.runtime_;
    Variants& variants = executor_.variants_[launch.number];
    const Variant variant = device_.choose(variants.profile(), sizes);
    const auto code = variants.find(runtime.kernels, variant, arguments_in(words, launch));
    queue_->launch({*launch.kernel, variants.profile(), sizes, variant, *code, words});
    ++runtime.launched_count;
  }

  void perform(const compiler::Assign& step) {
    boost::container::small_vector<Slot, 8> slots;
    Words numbers;
    for (const auto& move : step.buffers) slots.push_back(buffers_[move.from]);
    for (const auto& move : step.symbols) numbers.push_back(host_.bits(move.from));
    for (std::size_t k = 0; k != slots.size(); ++k)
      buffers_[step.buffers[k].to] = std::move(slots[k]);
    for (std::size_t k = 0; k != numbers.size(); ++k) host_.set(step.symbols[k].to, numbers[k]);
  }

  void perform(const compiler::Inherit& step) {
    const auto is_unshared = [&](auto move) {
      return !buffers_[move.from].input && buffers_[move.from].block.use_count() == 1;
    };
    if (!std::ranges::all_of(step.buffers, is_unshared)) {
      perform(step.copy);
      return;
    }
    for (const auto& [to, from] : step.buffers) buffers_[to] = std::move(buffers_[from]);
  }

  void perform(const compiler::Branch& step) {
    perform(host_.bits(step.condition) != 0 ? step.if_true : step.if_false);
  }

  void perform(const compiler::Repeat& step) {
    for (bool is_first = true;; is_first = false) {
      perform(step.test);
      if (host_.bits(step.condition) == 0) return;
      if (is_first) perform(step.first_trip);
      perform(step.trip);
      if (queue_->has_failed()) wait();
    }
  }

  void perform(const compiler::Steps& steps) {
    for (const compiler::Step& step : steps)
      std::visit([&](const auto& each) { this->perform(each); }, step);
  }

  static void perform(const compiler::Stage& /*step*/) {
    ir::internal_error("a finished plan has a stage");
  }

  const Executor& executor_;
  const compiler::Plan& plan_;
  Device& device_;
  HostValues host_;
  boost::container::small_vector<Slot, 16> buffers_;
  std::unique_ptr<Queue> queue_; // Last, so that it waits for its kernels before the buffers go.
};

Executor::Executor(std::shared_ptr<Runtime> runtime, compiler::Plan plan)
    : runtime_(std::move(runtime)), plan_(std::move(plan)) {
  for_each_step(plan_.steps, [&](const compiler::Step& step) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) return;
    variants_.emplace_back(launch->kernel);
    for (const Launch& other : launch->otherwise) variants_.emplace_back(other.kernel);
  });
}

std::vector<ir::StoragePtr> Executor::run(const ir::Bindings& bindings) const {
  return Run(*this, bindings).results();
}

bool Executor::prefers_others(const Launch& launch, Sizes sizes) const {
  return !launch.otherwise.empty() &&
         !runtime_->device->suits(variants_[launch.number].profile(), sizes);
}

std::string Executor::source(const Launch& launch, HostValues& host) const {
  Sizes sizes = sizes_of(launch, host);
  if (prefers_others(launch, sizes)) {
    std::string text;
    for (const Launch& other : launch.otherwise) text += source(other, host);
    return text;
  }
  // An extent is negative if its check would have failed.
  sizes.first = std::max<std::int64_t>(sizes.first, 1);
  sizes.second = std::max<std::int64_t>(sizes.second, 0);
  Device& device = *runtime_->device;
  const Words words = argument_words(launch, host);
  const Variant variant = device.choose(variants_[launch.number].profile(), sizes);
  const auto facts = analyse(*launch.kernel, arguments_in(words, launch), variant.vectorisation);
  return device.source(specialise(*launch.kernel, facts, variant.vectorisation), variant);
}

std::string Executor::source(const ir::Bindings& bindings) const {
  constexpr Bits typical_size = 100;
  HostValues host(plan_, bindings);
  std::string text;
  for_each_step(plan_.steps, [&](const compiler::Step& step) {
    if (const auto* read = std::get_if<compiler::ReadScalar>(&step))
      host.set(read->symbol, typical_size & ir::all_ones(plan_.graph.type(read->symbol)));
    if (const auto* assign = std::get_if<compiler::Assign>(&step))
      for (const auto& [to, from] : assign->symbols) host.set(to, host.bits(from));
    if (const auto* launch = std::get_if<Launch>(&step)) text += source(*launch, host);
  });
  return text;
}

} // namespace weft::jit
