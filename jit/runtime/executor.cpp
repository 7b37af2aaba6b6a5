#include "jit/runtime/executor.hpp"

#include <algorithm>
#include <bit>

#include "compiler/compile.hpp"
#include "dsl/src/run/fork.hpp"
#include "dsl/src/run/watch.hpp"
#include "jit/runtime/completion.hpp"
#include "jit/runtime/rehearsal.hpp"
#include "jit/runtime/submitter.hpp"

namespace weft::jit {
namespace {

using compiler::Launch;

Words argument_words(const Launch& launch, HostValues& host) {
  Words words(first_argument_word);
  for (const compiler::Value argument : launch.arguments) words.push_back(host.bits(argument));
  return words;
}

/// The first arguments are the extents. One is negative only if a check will fail before the
/// launch.
Sizes sizes_of(const Launch& launch, HostValues& host, std::int64_t least_first = 0) {
  const auto named = [&]<class Body>(const Body& /*body*/) -> Sizes {
    std::array<std::int64_t, sizeof(typename Body::Sizes) / sizeof(std::int64_t)> extents{};
    ir::ensure(launch.extent_count <= extents.size(), "a skeleton's Sizes hold all of its extents");
    for (std::size_t k = 0; k != launch.extent_count; ++k)
      extents[k] = std::max(host.integer(launch.arguments[k]), k == 0 ? least_first : 0);
    return std::bit_cast<typename Body::Sizes>(extents);
  };
  return std::visit(named, launch.kernel->body);
}

/// Only some skeletons round differently at different sizes. One that combines along the very axis
/// that is cut rounds by the cut anyway.
Sizes whole_sizes_of(const Launch& launch, HostValues& host, const Sizes& own) {
  using enum compiler::Skeleton;
  constexpr std::array rounding{Fold, RowPasses, Contraction, Fourier};
  if (host.whole() == nullptr ||
      std::ranges::count(rounding, skeleton_of(launch.kernel->body)) == 0)
    return own;
  const auto terms = []<class Named>(const Named& sizes) -> std::int64_t {
    if constexpr (requires { sizes.terms; }) return sizes.terms;
    if constexpr (requires { sizes.length; }) return sizes.length;
    return 0;
  };
  const Sizes whole = sizes_of(launch, *host.whole());
  return std::visit(terms, whole) == std::visit(terms, own) ? whole : own;
}

/// The buffers that share their memory: a result, and what it overwrites.
BufferBits aliased_among(std::span<const Bits> addresses,
                         const std::vector<compiler::BufferId>& written) {
  BufferBits aliased = 0;
  for (const compiler::BufferId output : written) {
    for (std::size_t other = 0; other != addresses.size(); ++other)
      if (other != output && addresses[other] == addresses[output])
        aliased |= bit_of_buffer(other) | bit_of_buffer(output);
  }
  return aliased;
}

} // namespace

bool has_work(const Launch& launch, HostValues& host) {
  return host.integer(launch.arguments.front()) != 0;
}

Executor::LaunchState::LaunchState(const Launch& launch, std::string title)
    : variants(launch.kernel, std::move(title)), written(buffers_written(launch.kernel->body)) {}

Executor::Executor(std::shared_ptr<Runtime> runtime, compiler::Plan plan)
    : runtime_(std::move(runtime)), plan_(std::move(plan)), brackets_(plan_.steps) {
  for (const compiler::Step& step : plan_.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    const std::string title = title_of(*launch);
    for_each_alternative(*launch, [&](const Launch& each) { launches_.emplace_back(each, title); });
  }
}

std::vector<ir::StoragePtr> Executor::run(const ir::Bindings& bindings,
                                          const ir::Request& request) const {
  if (request.options != nullptr) ir::check_at_start(*request.options);
  HostValues host(host_code_, bindings, request.whole);
  BoundMemory memory(*this, *runtime_->device, bindings, request.destinations, host);
  // The submitter waits for its kernels, so it must be destroyed before the memory is.
  Submitter submitter(*this, bindings, request, host, memory);
  if (plan_.kernel_count > 1 && !has_run_.load(std::memory_order_relaxed) &&
      !has_run_.exchange(true))
    submitter.timed(&Profiler::time_compilation, [&] { compile_ahead(*this, bindings, request); });
  if (!bindings.given_up.empty())
    submitter.timed(&Profiler::time_transfer, [&] { memory.take_over_inputs(); });
  submitter.submit_all();
  return complete(*this, request.destinations, host, memory, submitter);
}

const DirectWrites& Executor::direct_writes() const {
  std::call_once(has_direct_writes_, [&] {
    const ir::ForkGuard guard; // A child starts an unfinished `call_once` again.
    direct_writes_ = find_direct_writes(plan_, brackets_);
  });
  return direct_writes_;
}

bool Executor::prefers_others(const Launch& launch, HostValues& host) const {
  return !launch.otherwise.empty() &&
         !runtime_->device->suits(state_of(launch).variants.traits(),
                                  whole_sizes_of(launch, host, sizes_of(launch, host)));
}

Submission Executor::prepare(const Launch& launch, HostValues& host, BoundMemory& memory) const {
  const LaunchState& state = state_of(launch);
  const Sizes sizes = sizes_of(launch, host);
  const Sizes whole = whole_sizes_of(launch, host, sizes);
  Submission submission{&launch, sizes, whole, argument_words(launch, host),
                        runtime_->device->choose(state.variants.traits(), sizes, whole)};
  submission.variant.vectorisation.checks_facts = runtime_->checks_facts;
  for (const compiler::BufferId buffer : launch.buffers)
    submission.words.push_back(word_of(memory.address_of(buffer)));
  note_buffers(submission, memory);
  return submission;
}

bool Executor::prepare_again(Submission& submission, HostValues& host, BoundMemory& memory) const {
  const Launch& launch = *submission.launch;
  Words& words = submission.words;
  Bits* word = words.data() + first_argument_word;
  // The sizes follow from the extents, and the device's choice from those.
  bool has_same_sizes = host.whole() == nullptr;
  for (std::size_t k = 0; k != launch.arguments.size(); ++k) {
    const Bits argument = host.bits(launch.arguments[k]);
    has_same_sizes &= std::exchange(*word++, argument) == argument || k >= launch.extent_count;
  }
  if (!has_same_sizes) {
    const Variant before = submission.variant;
    submission = prepare(launch, host, memory);
    return submission.variant == before;
  }
  for (const compiler::BufferId buffer : launch.buffers)
    *word++ = word_of(memory.address_of(buffer));
  words.resize(word - words.data()); // The skeleton has added its own.
  const Variant& variant = submission.variant;
  const std::pair before(variant.buffer_alignment, variant.aliased);
  note_buffers(submission, memory);
  return std::pair(variant.buffer_alignment, variant.aliased) == before;
}

void Executor::note_buffers(Submission& submission, const BoundMemory& memory) const {
  if (memory.is_all_pooled_and_distinct()) return;
  const Launch& launch = *submission.launch;
  submission.variant.buffer_alignment = memory.alignment_of(launch.buffers);
  submission.variant.aliased = aliased_among(
      {submission.words.data() + first_buffer_word(*launch.kernel), launch.buffers.size()},
      state_of(launch).written);
}

std::shared_ptr<const Code> Executor::code_for(const Submission& submission,
                                               Variants::Ranges* valid) const {
  return state_of(*submission.launch)
      .variants.find(runtime_->kernels, submission.variant, submission.arguments(), valid);
}

std::string Executor::source(const ir::Bindings& bindings) const {
  constexpr Bits typical_size = 100;
  Device& device = *runtime_->device;
  HostValues host(host_code_, bindings);
  std::string text;
  const auto add_source = [&](const Launch& launch) {
    const Sizes sizes = sizes_of(launch, host, 1);
    const Variant variant = device.choose(state_of(launch).variants.traits(), sizes, sizes);
    const Submission submission{&launch, sizes, sizes, argument_words(launch, host), variant};
    const auto facts = analyse(*launch.kernel, submission.arguments(), variant.vectorisation);
    text += device.source(specialise(*launch.kernel, facts, variant.vectorisation), variant);
  };
  for (const compiler::Step& step : plan_.steps) {
    if (const auto* read = std::get_if<compiler::ReadScalar>(&step))
      host.set(read->symbol, typical_size & ir::all_ones(plan_.graph.type(read->symbol)));
    if (const auto* assign = std::get_if<compiler::Assign>(&step)) host.assign(*assign);
    if (const auto* launch = std::get_if<Launch>(&step)) for_each_chosen(*launch, host, add_source);
  }
  return text;
}

} // namespace weft::jit
