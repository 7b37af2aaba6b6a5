// Finds the code for a launch: first among its own variants, by their facts; then among all the
// back end's kernels, by fingerprint; and then on disk.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/recently_used.hpp"
#include "jit/runtime/device.hpp"

namespace weft::jit {

class KernelCache {
public:
  KernelCache(Device& device, const CacheSettings& settings);

  /// Threads that want the same kernel wait for one compilation; others compile meanwhile.
  /// `title` is for the log.
  std::shared_ptr<const Code> find(const compiler::Kernel& specialised, Variant variant,
                                   std::string_view title = {});
  [[nodiscard]] std::int64_t compiled_count() const { return compiled_count_; }
  [[nodiscard]] std::int64_t loaded_count() const { return loaded_count_; }
  [[nodiscard]] std::size_t variants_per_launch() const { return variants_per_launch_; }

private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Code> code;
  };

  std::shared_ptr<const Code> load(const Binary& binary, const compiler::Kernel& kernel);
  std::shared_ptr<const Code> from_disk(const std::string& key, const compiler::Kernel& kernel);

  Device& device_;
  std::size_t variants_per_launch_;
  RecentlyUsed<Entry> entries_;
  std::optional<DiskCache> disk_;
  std::atomic<std::int64_t> compiled_count_ = 0;
  std::atomic<std::int64_t> loaded_count_ = 0;
};

/// The variants of one launch of a plan.
class Variants {
public:
  /// A range for each integer argument.
  struct Ranges {
    std::vector<Bits> lowest;
    std::vector<Bits> highest;
  };

  explicit Variants(std::shared_ptr<const compiler::Kernel> kernel, std::string title = {})
      : kernel_(std::move(kernel)), title_(std::move(title)), traits_(traits_of(*kernel_)) {}

  [[nodiscard]] const KernelTraits& traits() const { return traits_; }
  /// `valid` gets ranges that hold the arguments, and in which the same code serves the variant.
  std::shared_ptr<const Code> find(KernelCache& cache, Variant variant,
                                   std::span<const Bits> arguments, Ranges* valid = nullptr);
  [[nodiscard]] bool covers(const Ranges& ranges, std::span<const Bits> arguments) const {
    return covers(ranges.lowest.data(), ranges.highest.data(), arguments);
  }

private:
  struct Entry {
    Variant variant;
    compiler::Facts facts;
    std::shared_ptr<const Code> code;
    /// The facts hold within each of these, so arguments there need no analysis.
    Ranges latest;
    Ranges earlier;
    /// Arguments for which they hold but no range does, as in a loop over ever smaller corners.
    /// They lie end to end, in the order in which a loop's next run will meet them again.
    std::vector<Bits> points = {};
    std::size_t next_point = 0;
    unsigned failed_widenings = 0; ///< In a row.
    std::uint64_t last_use = 0;
  };

  bool follows_points(Entry& entry, std::span<const Bits> arguments) const;
  void extend(Entry& entry, std::span<const Bits> arguments) const;
  [[nodiscard]] bool covers(const Bits* lowest, const Bits* highest,
                            std::span<const Bits> arguments) const;
  [[nodiscard]] bool hold_within(const Entry& entry, const Ranges& ranges) const;
  void remember_latest(Entry& entry) const;
  bool widen(Entry& entry, std::span<const Bits> arguments) const;
  std::shared_ptr<const Code> use(Entry& entry);

  std::shared_ptr<const compiler::Kernel> kernel_;
  std::string title_;
  KernelTraits traits_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::uint64_t uses_ = 0;
};

} // namespace weft::jit
