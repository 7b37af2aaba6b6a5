#include "jit/runtime/submitter.hpp"

#include <algorithm>

#include <weft/error.hpp>
#include <weft/run_options.hpp>

#include "dsl/src/ir/foreign.hpp"
#include "dsl/src/run/watch.hpp"

namespace weft::jit {

using compiler::BufferId;
using compiler::Launch;

namespace {

/// A compaction always gets this much room at first, unless its input has fewer elements.
constexpr std::size_t least_room_bytes = std::size_t{16} << 20;

} // namespace

Submitter::Submitter(const Executor& executor, const ir::Bindings& bindings,
                     const ir::Request& request, HostValues& host, BoundMemory& memory)
    : executor_(executor), plan_(executor.plan()), bindings_(bindings), request_(request),
      host_(host), memory_(memory), cursor_(plan_, executor.brackets()),
      queue_(executor.runtime().device->open_queue()),
      ahead_(*executor.runtime().device, *queue_, host, memory, cursor_, trips_) {
  // With no stream named, the caller's device memory is taken to be in use on the default one.
  if (request.options != nullptr && request.options->stream) {
    queue_->use_stream(*request.options->stream);
  } else if (memory.borrows_device_memory() ||
             (!request.destinations.empty() && !request.destinations.front().device.is_host())) {
    queue_->use_stream(nullptr);
  }
  if (request.profile != nullptr)
    profiler_ = std::make_unique<Profiler>(plan_, *request.profile, *queue_);
}

void Submitter::submit_all() {
  while (const compiler::Step* step = cursor_.next()) {
    if (ahead_.is_guessing()) {
      perform_on_guess(*step);
    } else {
      std::visit([&](const auto& each) { this->perform(each); }, *step);
    }
  }
}

bool Submitter::can_run_ahead(const compiler::Step& step) {
  using namespace compiler;
  return std::visit(
      Overloaded{
          [](const Launch& x) { return !std::holds_alternative<Compact>(x.kernel->body); },
          [&](const Check& x) { return host_.bits(x.failure.failed) == 0; },
          [&](const ReadScalar& x) { return ahead_.can_guess(x); },
          [&](const End&) {
            return !is<Repeat>(cursor_.partner()) || !is_watched(trips_.back() + 1);
          },
          [](const ir::OneOf<Stage, Foreign, Repeat> auto&) { return false; },
          [](const ir::OneOf<Allocate, Release, Assign, If, Else, While, Defer, Force,
                             Inherit> auto&) { return true; },
      },
      step);
}

void Submitter::perform_on_guess(const compiler::Step& step) {
  if (!can_run_ahead(step) && !confirm_guesses()) return;
  try {
    std::visit([&](const auto& each) { this->perform(each); }, step);
  } catch (const Error&) {
    // A trip that is never made cannot fail, as for want of memory.
    if (!ahead_.is_guessing() || confirm_guesses()) throw;
  }
}

bool Submitter::confirm_guesses() {
  const bool were_right = ahead_.confirm();
  wait();
  return were_right;
}

void Submitter::wait() {
  const FailureRecord& record = queue_->wait();
  if (record.site != FailureRecord::no_site) fail(record.site, record.details);
}

void Submitter::fail(std::int64_t site, std::span<const std::int64_t> details) const {
  if (site == compiler::broken_fact_site)
    ir::internal_error("what was proved of node " + std::to_string(details[0]) + " is false");
  const auto& [complaint, where] = plan_.sites[site];
  ir::raise(complaint, where, details);
}

void* Submitter::address_of(BufferId buffer) {
  if (memory_[buffer].block.get() == nullptr)
    timed(&Profiler::time_transfer, [&] { memory_.address_of(buffer); });
  return memory_.address_of(buffer);
}

Bits Submitter::read_scalar(BufferId buffer) {
  Bits value = 0;
  const Type type = plan_.buffers[buffer].type;
  queue_->read(&value, address_of(buffer), ir::bytes_of(type));
  wait();
  // In the caller's memory, any byte but 0 is true.
  return type == Type::Bool ? std::min<Bits>(value, 1) : value;
}

void Submitter::launch(const Launch& launch, std::int64_t room) {
  if (!has_work(launch, host_)) return;
  if (profiler_)
    for (const BufferId buffer : launch.buffers) address_of(buffer); // Times the uploads.
  if (repeated_.empty() || trips_.empty()) {
    Submission submission = executor_.prepare(launch, host_, memory_);
    std::shared_ptr<const Code> code;
    timed(&Profiler::time_compilation, [&] { code = executor_.code_for(submission); });
    enqueue(submission, *code, room);
    return;
  }
  // It is put back only once it is whole again, as a trip on a guess may throw and be forgotten.
  std::unique_ptr<Repeated> last = std::move(repeated_[launch.number]);
  const bool has_code =
      last && executor_.prepare_again(last->submission, host_, memory_) &&
      executor_.state_of(launch).variants.covers(last->valid, last->submission.arguments());
  if (!last) last = std::make_unique<Repeated>(Repeated{executor_.prepare(launch, host_, memory_)});
  if (!has_code) {
    timed(&Profiler::time_compilation,
          [&] { last->code = executor_.code_for(last->submission, &last->valid); });
  }
  enqueue(last->submission, *last->code, room);
  repeated_[launch.number] = std::move(last);
}

void Submitter::enqueue(Submission& submission, const Code& code, std::int64_t room) {
  const Launch& launch = *submission.launch;
  submission.words[latch_word] = word_of(queue_->latch());
  const Call call{*launch.kernel,     executor_.state_of(launch).variants.traits(),
                  submission.sizes,   submission.whole,
                  submission.variant, code,
                  submission.words,   room};
  if (profiler_) {
    std::vector<std::int64_t> counts;
    for (const BufferId buffer : launch.buffers)
      counts.push_back(host_.integer(plan_.buffers[buffer].count));
    profiler_->time_step(&launch, bytes_moved(*launch.kernel, call.sizes, counts),
                         [&] { queue_->launch(call); });
  } else {
    queue_->launch(call);
  }
  ++executor_.runtime().launched_count;
}

/// An input that is not stored may be far larger than the memory. So the targets get only as much
/// room as the largest array that is read has elements, or as the last run needed. If that proves
/// too little, the launch is repeated.
void Submitter::compact(const Launch& launch) {
  Executor::LaunchState& state = executor_.state_of(launch);
  const std::int64_t size = host_.integer(launch.arguments.front());
  const std::int64_t last_kept = state.last_kept;
  std::int64_t room = std::max<std::int64_t>(
      least_room_bytes / state.variants.traits().target_bytes, last_kept + last_kept / 8);
  for (const BufferId buffer : launch.buffers) {
    const BoundMemory::Slot& slot = memory_[buffer];
    const std::size_t bytes = slot.input ? slot.input->bytes() : slot.capacity;
    room = std::max<std::int64_t>(room, bytes / ir::bytes_of(plan_.buffers[buffer].type));
  }
  room = std::min(room, size);
  memory_.make_room(launch, room);
  this->launch(launch, room);
  if (room == size) return;
  const BufferId count =
      launch.buffers[std::get<compiler::Compact>(launch.kernel->body).count.front()];
  const auto kept = static_cast<std::int64_t>(read_scalar(count));
  state.last_kept = kept;
  if (kept <= room) return;
  memory_.make_room(launch, kept);
  this->launch(launch, kept);
}

void Submitter::perform(const compiler::Stage& /*step*/) {
  ir::internal_error("a finished plan has a stage");
}

void Submitter::perform(const Launch& step) {
  executor_.for_each_chosen(step, host_, [&](const Launch& chosen) {
    std::holds_alternative<compiler::Compact>(chosen.kernel->body) ? compact(chosen)
                                                                   : launch(chosen);
  });
}

void Submitter::perform(const compiler::Foreign& step) {
  if (memory_.bytes_of(step.result.leaves.front()) == 0) return;
  const ir::DeviceId device = executor_.runtime().id;
  std::vector<std::vector<std::int64_t>> shapes;
  std::vector<detail::Region> regions;
  std::int64_t bytes = 0;
  const auto add = [&](const compiler::StoredArray& array) {
    const BufferId buffer = array.leaves.front();
    shapes.push_back(host_.integers(array.extents));
    regions.push_back({plan_.buffers[buffer].type, address_of(buffer), shapes.back(), {}, device});
    bytes += static_cast<std::int64_t>(memory_.bytes_of(buffer));
  };
  shapes.reserve(1 + step.arguments.size());
  add(step.result);
  std::ranges::for_each(step.arguments, add);
  wait(); // What a failed kernel has written must not reach the user's code.

  const auto& function = *bindings_.functions[step.binding]->one_for(device.kind);
  const auto call = [&] {
    queue_->call_out([&](void* stream) { function(static_cast<CUstream_st*>(stream), regions); });
  };
  profiler_ ? profiler_->time_step(&step, bytes, call) : call();
}

void Submitter::perform(const compiler::Allocate& step) {
  if (!ahead_.allocate(step.buffer)) memory_.allocate(step, cursor_.position());
}

void Submitter::perform(const compiler::ReadScalar& step) {
  if (ahead_.can_guess(step)) {
    if (ahead_.guess() && confirm_guesses()) ahead_.note_trip(step);
    return;
  }
  const Bits value = read_scalar(step.buffer);
  host_.set(step.symbol, value);
  if (!step.decides_loop) return;
  value != 0 && !profiler_ ? ahead_.note_trip(step) : ahead_.stop();
}

void Submitter::perform(const compiler::Check& step) {
  if (host_.bits(step.failure.failed) == 0) return;
  wait(); // A kernel's failure came first.
  fail(host_.integer(step.failure.site), host_.integers(step.failure.details));
}

void Submitter::perform(const compiler::Assign& step) {
  memory_.assign(step);
  host_.assign(step);
}

void Submitter::perform(const compiler::If& step) {
  if (host_.bits(step.condition) == 0) cursor_.jump();
}

void Submitter::perform(const compiler::While& step) {
  if (host_.bits(step.condition) != 0) return;
  trips_.pop_back();
  cursor_.jump();
}

void Submitter::perform(const compiler::Inherit& step) {
  if (memory_.inherit(step)) cursor_.jump();
}

void Submitter::perform(const compiler::End& /*step*/) {
  const compiler::Step& opener = cursor_.partner();
  if (const auto* loop = std::get_if<compiler::Repeat>(&opener)) end_trip(*loop);
  if (std::holds_alternative<compiler::Defer>(opener)) cursor_.return_from_force();
}

bool Submitter::is_watched(std::int64_t trips) const {
  return request_.options != nullptr &&
         ir::is_watched(*request_.options, trips, !executor_.runtime().id.is_host());
}

void Submitter::end_trip(const compiler::Repeat& loop) {
  cursor_.jump();
  if (repeated_.empty()) repeated_.resize(executor_.launch_count());
  queue_->end_trip();
  if (queue_->has_failed()) wait();
  const std::int64_t trips = ++trips_.back();
  // A request to stop may have come since this step was found fit to run ahead.
  if (ahead_.is_guessing() || !is_watched(trips)) return;
  wait();
  queue_->call_out([&](void* /*stream*/) { ir::after_trip(*request_.options, trips, loop.where); });
}

} // namespace weft::jit
