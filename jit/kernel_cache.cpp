#include "jit/kernel_cache.hpp"

#include <algorithm>

#include "dsl/src/key.hpp"

namespace weft::jit {

std::shared_ptr<const Code> KernelCache::find(const compiler::Kernel& specialised,
                                              Variant variant) {
  ir::Key key;
  key.add(variant);
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[key.bytes() + fingerprint(specialised)];
  lock.unlock();

  const std::scoped_lock compiling(entry.mutex);
  if (!entry.code) {
    entry.code = std::make_shared<Code>(device_.compile(specialised, variant));
    ++compiled_count_;
  }
  return entry.code;
}

std::shared_ptr<const Code> Variants::find(KernelCache& cache, Variant variant,
                                           std::span<const Bits> arguments) {
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : entries_)
    if (entry.variant == variant && std::ranges::equal(entry.last_arguments, arguments))
      return entry.code;
  compiler::Facts facts = analyse(*kernel_, arguments, variant.vectorisation);
  for (Entry& entry : entries_) {
    if (entry.variant != variant || entry.facts != facts) continue;
    entry.last_arguments.assign(arguments.begin(), arguments.end());
    return entry.code;
  }
  auto code = cache.find(specialise(*kernel_, facts, variant.vectorisation), variant);
  entries_.push_back({variant, std::move(facts), code, {arguments.begin(), arguments.end()}});
  return code;
}

} // namespace weft::jit
