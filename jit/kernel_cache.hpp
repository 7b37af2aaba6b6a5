// Finds the code for a launch: first among its own variants, by their facts, and then among all
// the back end's kernels, by fingerprint.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/device.hpp"

namespace weft::jit {

class KernelCache {
public:
  explicit KernelCache(Device& device) : device_(device) {}

  /// Threads that want the same kernel wait for one compilation; others compile meanwhile.
  std::shared_ptr<const Code> find(const compiler::Kernel& specialised, Variant variant);
  [[nodiscard]] std::int64_t compiled_count() const { return compiled_count_; }

private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Code> code;
  };

  Device& device_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::atomic<std::int64_t> compiled_count_ = 0;
};

/// The variants of one launch of a plan.
class Variants {
public:
  explicit Variants(std::shared_ptr<const compiler::Kernel> kernel)
      : kernel_(std::move(kernel)), profile_(profile_of(*kernel_)) {}

  [[nodiscard]] const Profile& profile() const { return profile_; }
  std::shared_ptr<const Code> find(KernelCache& cache, Variant variant,
                                   std::span<const Bits> arguments);

private:
  struct Entry {
    Variant variant;
    compiler::Facts facts;
    std::shared_ptr<const Code> code;
    std::vector<Bits> last_arguments; ///< The same ones again need no analysis.
  };

  std::shared_ptr<const compiler::Kernel> kernel_;
  Profile profile_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

} // namespace weft::jit
