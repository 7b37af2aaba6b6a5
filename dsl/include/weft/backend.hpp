// Back ends: where programs run.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/detail/copy_on_move.hpp>
#include <weft/detail/export.hpp>

namespace weft {
namespace ir {
class Engine;
} // namespace ir

struct RunOptions; // In <weft/run_options.hpp>.

struct BackendOptions {
  int threads = 0;        ///< At most this many host threads. 0 is all that the process may use.
  int device = 0;         ///< For "ptx" and "opencl": the device's number, from 0.
  bool fast_math = false; ///< Permits contraction, reassociation and approximations.

  friend bool operator==(const BackendOptions&, const BackendOptions&) = default;
};

/// One back end's running totals.
struct Stats {
  std::int64_t kernels_compiled = 0; ///< Those that the disk cache had are not counted.
  std::int64_t kernels_launched = 0;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t bytes_in_use = 0;      ///< Now, not a total. Idle pooled memory is not counted.
  std::int64_t peak_bytes_in_use = 0; ///< Since the last `release_memory`.
  std::int64_t kernels_loaded = 0;    ///< From the disk cache.
};

/// A cheap handle, safe to use from many threads.
class WEFT_API Backend {
public:
  explicit Backend(std::shared_ptr<ir::Engine> engine) : engine_(std::move(engine)) {}

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string device_name() const;
  [[nodiscard]] Stats stats() const;
  /// Gives idle pooled memory back to the system, and starts `peak_bytes_in_use` afresh.
  void release_memory() const;

  /// The same back end, with its caches and its memory, whose runs follow `options`.
  [[nodiscard]] Backend with(const RunOptions& options) const;

  [[nodiscard]] ir::Engine& engine() const { return *engine_; }
  /// Null unless this handle came from `with`.
  [[nodiscard]] const RunOptions* run_options() const { return run_options_.get(); }

  friend bool operator==(const Backend&, const Backend&) = default;

private:
  detail::CopyOnMove<std::shared_ptr<ir::Engine>> engine_;
  detail::CopyOnMove<std::shared_ptr<const RunOptions>> run_options_;
};

/// "cpu", "ptx", "opencl" or "interpreter"; `BackendError` if it does not work here. Equal
/// arguments give the same back end.
WEFT_API Backend backend(std::string_view name, const BackendOptions& options = {});

/// The one that the variable WEFT_BACKEND names, else "cpu".
WEFT_API Backend default_backend();

/// Those that work on this machine.
WEFT_API std::vector<Backend> available_backends();

/// The default back end's totals.
inline Stats stats() { return default_backend().stats(); }

} // namespace weft
