// What a back end implements.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/backend.hpp>
#include <weft/plan.hpp>

#include "dsl/src/ir/program.hpp"
#include "dsl/src/memory/buffer.hpp"
#include "dsl/src/run/destination.hpp"

namespace weft {
struct RunProfile;
} // namespace weft

namespace weft::ir {

/// What a run is asked for beside its results. Each part may be empty.
struct Request {
  const RunOptions* options = nullptr;
  /// They get the leaves of the results, in order, and none is returned.
  Destinations destinations = {};
  RunProfile* profile = nullptr;
  /// If the run is one part of a job: the scalars and extents with which it would do all of that.
  /// They set the order of its arithmetic, so that no bit depends on how the job is cut.
  const Bindings* whole = nullptr;
};

/// A program, ready to run. Safe to run from many threads at once.
class Executable {
public:
  virtual ~Executable() = default;

  /// `bindings` are those of the program that was prepared, with its parameters filled in.
  /// No result refers to a borrowed buffer.
  [[nodiscard]] virtual std::vector<StoragePtr> run(const Bindings& bindings,
                                                    const Request& request) const = 0;
};

/// Safe to call from many threads at once.
class Engine {
public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
  [[nodiscard]] virtual Stats stats() const = 0;
  virtual void release_memory() = 0;

  /// Whose memory it computes in.
  [[nodiscard]] virtual DeviceId device() const = 0;
  /// The buffer's elements in that memory.
  virtual Block resident(Buffer& buffer) = 0;
  /// A buffer in that memory, for the caller to fill.
  virtual std::shared_ptr<Buffer> allocate(std::size_t bytes) = 0;
  /// These two copy from that memory, and wait.
  virtual void copy_to_host(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_within(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for all that the application has queued on the device.
  virtual void wait_for_application() noexcept = 0;
  /// Whether it can run a `Spread`.
  [[nodiscard]] virtual bool can_spread() const = 0;

  virtual std::shared_ptr<const Executable> prepare(const Program& program) = 0;
  virtual Plan explain(const Program& program) = 0;
};

} // namespace weft::ir
