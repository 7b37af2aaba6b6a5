#include "jit/cache/kernel_cache.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <weft/error.hpp>

#include "dsl/src/ir/key.hpp"
#include "dsl/src/run/fork.hpp"
#include "dsl/src/run/log.hpp"
#include "dsl/src/run/stopwatch.hpp"

namespace weft::jit {
namespace {

/// From 0 up to here, an integer's bits are in the order of its values.
Bits largest_in_range(Type type) { return std::min(Bits{1} << 40, ir::highest_bits(type)); }

} // namespace

KernelCache::KernelCache(Device& device, const CacheSettings& settings)
    : device_(device), variants_per_launch_(settings.variants_per_launch),
      entries_(settings.kernels) {
  if (!settings.folder.empty()) disk_.emplace(settings, device.code_target());
}

std::shared_ptr<const Code> KernelCache::find(const compiler::Kernel& specialised, Variant variant,
                                              std::string_view title) {
  const ir::Stopwatch stopwatch;
  ir::Key prefix;
  const auto [vectorisation, strategy, buffer_alignment, aliased, shape] = variant;
  prefix.add(vectorisation, strategy, buffer_alignment, aliased, shape);
  const std::string key = prefix.bytes() + fingerprint(specialised);
  const auto entry = entries_.find_or_add(key);

  const ir::Lock compiling(entry->mutex);
  const char* outcome = entry->code ? "found in memory" : "loaded from disk";
  if (!entry->code) entry->code = from_disk(key, specialised);
  if (!entry->code) {
    outcome = "compiled";
    const Binary binary = device_.compile(specialised, variant);
    entry->code = load(binary, specialised);
    ++compiled_count_;
    if (disk_) disk_->store(key, binary);
  }
  ir::log([&] {
    return device_.backend_name() + ": " + outcome + ", in " +
           ir::milliseconds_text(stopwatch.seconds()) + ": " + std::string(title);
  });
  return entry->code;
}

std::shared_ptr<const Code> KernelCache::load(const Binary& binary,
                                              const compiler::Kernel& kernel) {
  auto code = std::make_shared<Code>(device_.load(binary));
  code->shared_rows = shared_rows(kernel);
  return code;
}

std::shared_ptr<const Code> KernelCache::from_disk(const std::string& key,
                                                   const compiler::Kernel& kernel) {
  const std::optional<Binary> binary = disk_ ? disk_->find(key) : std::nullopt;
  if (!binary) return nullptr;
  try {
    auto code = load(*binary, kernel);
    ++loaded_count_;
    return code;
  } catch (const BackendError&) {
    return nullptr; // Unless the entry is at fault, fresh code fails in the same way, and says so.
  }
}

std::shared_ptr<const Code> Variants::find(KernelCache& cache, Variant variant,
                                           std::span<const Bits> arguments, Ranges* valid) {
  const ir::Lock lock(mutex_);
  if (valid != nullptr) {
    valid->lowest.assign(arguments.begin(), arguments.end());
    valid->highest = valid->lowest;
  }
  const auto are_in = [&](const Ranges& ranges) {
    const bool holds = covers(ranges, arguments);
    if (holds && valid != nullptr) *valid = ranges;
    return holds;
  };
  for (Entry& entry : entries_)
    if (entry.variant == variant &&
        (follows_points(entry, arguments) || are_in(entry.earlier) || are_in(entry.latest)))
      return use(entry);
  compiler::Facts facts = analyse(*kernel_, arguments, variant.vectorisation);
  for (Entry& entry : entries_) {
    if (entry.variant != variant || entry.facts != facts) continue;
    extend(entry, arguments);
    return use(entry);
  }
  auto code = cache.find(specialise(*kernel_, facts, variant.vectorisation), variant, title_);
  if (entries_.size() == cache.variants_per_launch())
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::last_use));
  const std::vector<Bits> only(arguments.begin(), arguments.end());
  entries_.push_back({variant, std::move(facts), code, {only, only}, {only, only}});
  return use(entries_.back());
}

/// Only a few points are tried, as a search would cost more than a small kernel does.
bool Variants::follows_points(Entry& entry, std::span<const Bits> arguments) const {
  const std::size_t size = arguments.size();
  for (const std::size_t start : {entry.next_point, entry.next_point + size, std::size_t{0}}) {
    if (start >= entry.points.size() ||
        !covers(&entry.points[start], &entry.points[start], arguments))
      continue;
    entry.next_point = start + size;
    return true;
  }
  return false;
}

/// Widening costs an analysis, so it is tried less often each time that it fails.
void Variants::extend(Entry& entry, std::span<const Bits> arguments) const {
  constexpr std::size_t most_points = 2048;
  constexpr unsigned patience = 8;
  const unsigned failures = entry.failed_widenings;
  if ((failures < patience || std::has_single_bit(failures)) && widen(entry, arguments)) {
    entry.failed_widenings = 0;
    remember_latest(entry);
    return;
  }
  ++entry.failed_widenings;
  entry.latest.lowest.assign(arguments.begin(), arguments.end());
  entry.latest.highest = entry.latest.lowest;
  if (entry.points.size() < most_points * arguments.size())
    entry.points.insert(entry.points.end(), arguments.begin(), arguments.end());
}

bool Variants::covers(const Bits* lowest, const Bits* highest,
                      std::span<const Bits> arguments) const {
  for (std::size_t k = 0; k != arguments.size(); ++k)
    if (arguments[k] - lowest[k] > highest[k] - lowest[k] && !ir::is_float(kernel_->arguments[k]))
      return false;
  return true;
}

/// A loop's counter moves on steadily, so each range grows fourfold the way that its argument has
/// gone. Returns whether the facts hold that far.
bool Variants::widen(Entry& entry, std::span<const Bits> arguments) const {
  for (std::size_t k = 0; k != arguments.size(); ++k) {
    const Bits value = arguments[k];
    Bits& low = entry.latest.lowest[k];
    Bits& high = entry.latest.highest[k];
    const Bits largest = largest_in_range(kernel_->arguments[k]);
    if (std::max(value, high) > largest) {
      low = high = value;
    } else if (value > high) {
      high = std::min(value + 4 * (value - std::exchange(low, value)), largest);
    } else if (value < low) {
      low = value - std::min(value, 4 * (std::exchange(high, value) - value));
    }
  }
  return hold_within(entry, entry.latest);
}

/// A loop's next run takes its counter over the same values again.
void Variants::remember_latest(Entry& entry) const {
  Ranges both = entry.latest;
  for (std::size_t k = 0; k != both.lowest.size(); ++k) {
    const Bits highest = std::max(both.highest[k], entry.earlier.highest[k]);
    if (highest > largest_in_range(kernel_->arguments[k])) continue;
    both.lowest[k] = std::min(both.lowest[k], entry.earlier.lowest[k]);
    both.highest[k] = highest;
  }
  if (hold_within(entry, both)) entry.earlier = std::move(both);
}

bool Variants::hold_within(const Entry& entry, const Ranges& ranges) const {
  return analyse(*kernel_, ranges.lowest, ranges.highest, entry.variant.vectorisation) ==
         entry.facts;
}

std::shared_ptr<const Code> Variants::use(Entry& entry) {
  entry.last_use = ++uses_;
  return entry.code;
}

} // namespace weft::jit
