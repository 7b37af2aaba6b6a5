// A kernel's variant depends on its launch's sizes and on where its buffers lie. So the plan is
// first run with no kernels and no real memory, to collect its launches.
//
// A scalar that would be read from the device is unknown, as is all that is computed from it. A
// launch with an unknown argument is passed over, and so are both arms of an unknown condition. A
// loop is assumed to run unless its test is known to fail. It makes two trips, as the second may
// overwrite a state that the first may not; what it still changes is unknown from then on.
#include "jit/runtime/rehearsal.hpp"

#include <algorithm>
#include <map>

#include "dsl/src/run/float_mode.hpp"
#include "jit/runtime/bound_memory.hpp"
#include "jit/runtime/cursor.hpp"

namespace weft::jit {
namespace {

using compiler::Value;

constexpr int rehearsed_trips = 2;

/// Gives addresses that differ, and that nothing may read.
class PretendMemory final : public Allocator {
public:
  Block allocate(std::size_t /*bytes*/) override {
    return {std::bit_cast<void*>(next_ += 64), [](void* /*nothing*/) {}};
  }
  Block resident(ir::Buffer& buffer) override {
    return buffer.is_borrowed() ? Block(Block(), const_cast<void*>(buffer.borrowed().data))
                                : allocate(0);
  }

private:
  std::uintptr_t next_ = std::uintptr_t{1} << 63;
};

class Rehearsal {
public:
  Rehearsal(const Executor& executor, const ir::Bindings& bindings, const ir::Request& request)
      : executor_(executor), plan_(executor.plan()),
        host_(executor.host_code(), bindings, request.whole),
        memory_(executor, allocator_, bindings, request.destinations, host_),
        cursor_(plan_, executor.brackets()), is_unknown_(plan_.graph.size()) {}

  std::vector<Submission> run() && {
    while (const compiler::Step* step = has_failed_ ? nullptr : cursor_.next())
      std::visit([&](const auto& each) { this->perform(each); }, *step);
    return std::move(launches_);
  }

private:
  /// Computed lazily, as in `HostValues`: nodes before `settled_` are up to date.
  bool is_unknown(Value value) {
    for (; settled_ <= position(value); ++settled_) {
      const compiler::GraphNode& node = plan_.graph[static_cast<Value>(settled_)];
      if (node.kind == compiler::Kind::Apply)
        is_unknown_[settled_] = std::ranges::any_of(
            node.operands, [&](Value operand) -> bool { return is_unknown_[position(operand)]; });
    }
    return is_unknown_[position(value)];
  }

  void set_unknown(Value symbol, bool is_unknown = true) {
    is_unknown_[position(symbol)] = is_unknown;
    settled_ = std::min(settled_, position(symbol));
  }

  void pretend(compiler::BufferId buffer) { memory_[buffer] = {allocator_.allocate(0), nullptr}; }

  void perform(const compiler::Launch& step) {
    if (std::ranges::any_of(step.arguments, [&](Value argument) { return is_unknown(argument); }))
      return;
    executor_.for_each_chosen(step, host_, [&](const compiler::Launch& chosen) {
      if (has_work(chosen, host_)) launches_.push_back(executor_.prepare(chosen, host_, memory_));
    });
  }

  void perform(const compiler::Allocate& step) {
    const compiler::BufferInfo& buffer = plan_.buffers[step.buffer];
    buffer.is_oversized || is_unknown(buffer.count) ? pretend(step.buffer)
                                                    : memory_.allocate(step, cursor_.position());
  }

  void perform(const compiler::Check& step) {
    has_failed_ = !is_unknown(step.failure.failed) && host_.bits(step.failure.failed) != 0;
  }

  void perform(const compiler::Assign& step) {
    const bool is_last = !trips_.empty() && trips_.back() == rehearsed_trips;
    std::vector<bool> are_unknown;
    for (const auto& [to, from] : step.symbols)
      are_unknown.push_back(is_unknown(from) || (is_last && host_.bits(from) != host_.bits(to)));
    for (std::size_t k = 0; k != are_unknown.size(); ++k)
      set_unknown(step.symbols[k].to, are_unknown[k]);
    memory_.assign(step);
    host_.assign(step);
  }

  void perform(const compiler::If& step) {
    if (!is_unknown(step.condition)) {
      if (host_.bits(step.condition) == 0) cursor_.jump();
      return;
    }
    cursor_.jump();
    const auto first_arm = std::make_reverse_iterator(
        plan_.steps.begin() + static_cast<std::ptrdiff_t>(cursor_.position()));
    const auto& results = std::get<compiler::Assign>(
        *std::find_if(first_arm, plan_.steps.rend(), compiler::is<compiler::Assign>));
    for (const auto& move : results.buffers) pretend(move.to);
    for (const auto& move : results.symbols) set_unknown(move.to);
    cursor_.jump();
  }

  void perform(const compiler::While& step) {
    ++trips_.back();
    if (is_unknown(step.condition) || host_.bits(step.condition) != 0) return;
    trips_.pop_back();
    cursor_.jump();
  }

  void perform(const compiler::End& /*step*/) {
    const compiler::Step& opener = cursor_.partner();
    if (std::holds_alternative<compiler::Repeat>(opener))
      trips_.back() == rehearsed_trips ? trips_.pop_back() : cursor_.jump();
    if (std::holds_alternative<compiler::Defer>(opener)) cursor_.return_from_force();
  }

  void perform(const compiler::Inherit& step) {
    if (!is_unknown(step.condition) && memory_.inherit(step)) cursor_.jump();
  }

  void perform(const compiler::Release& step) { memory_.release(step); }
  void perform(const compiler::ReadScalar& step) { set_unknown(step.symbol); }
  void perform(const compiler::Else& /*step*/) { cursor_.jump(); }
  void perform(const compiler::Defer& step) { cursor_.defer(step); }
  void perform(const compiler::Force& step) { cursor_.force(step); }
  static void perform(const ir::OneOf<compiler::Stage, compiler::Foreign> auto& /*step*/) {}

  /// Loops within loops would double the work at each level, so only the outer few go round again.
  void perform(const compiler::Repeat& /*step*/) {
    trips_.push_back(trips_.size() < 3 ? 0 : rehearsed_trips - 1);
  }

  const Executor& executor_;
  const compiler::Plan& plan_;
  HostValues host_;
  PretendMemory allocator_;
  BoundMemory memory_;
  Cursor cursor_;
  std::vector<bool> is_unknown_;
  std::size_t settled_ = 0;
  std::vector<int> trips_; ///< That each running loop has begun.
  bool has_failed_ = false;
  std::vector<Submission> launches_;
};

/// One launch for each piece of code, so that no thread waits for another's. The largest go first,
/// so that no thread is left with one at the end.
std::vector<Submission> distinct(std::vector<Submission> launches) {
  std::map<std::string, std::vector<std::pair<Variant, compiler::Facts>>> seen;
  std::erase_if(launches, [&](const Submission& each) {
    const compiler::Kernel& kernel = *each.launch->kernel;
    auto& variants = seen[fingerprint(kernel)];
    std::pair variant{each.variant, analyse(kernel, each.arguments(), each.variant.vectorisation)};
    if (std::ranges::count(variants, variant) != 0) return true;
    variants.push_back(std::move(variant));
    return false;
  });
  std::ranges::stable_sort(launches, std::greater{}, [](const Submission& each) {
    return each.launch->kernel->graph.size();
  });
  return launches;
}

} // namespace

void compile_ahead(const Executor& executor, const ir::Bindings& bindings,
                   const ir::Request& request) try {
  const Threads& threads = executor.runtime().compilers;
  if (threads.count() == 1) return;
  const auto launches = distinct(Rehearsal(executor, bindings, request).run());
  if (launches.size() < 2) return;
  std::atomic<std::size_t> next = 0;
  threads.share(static_cast<int>(std::min<std::size_t>(threads.count(), launches.size())),
                [&](int /*worker*/) {
                  const ir::DefaultFloatMode mode;
                  try {
                    for (std::size_t k = next++; k < launches.size(); k = next++)
                      std::ignore = executor.code_for(launches[k]);
                  } catch (const std::exception&) {
                    next = launches.size();
                  }
                });
} catch (const std::exception& error) {
  ir::log([&] { return std::string("kernels compile one by one: ") + error.what(); });
}

} // namespace weft::jit
