// A loop of small kernels spends its time launching them. So the launches of several trips are
// collected, and when the same kernels come round again they are replayed as one graph, in which
// only the arguments that differ are changed.
#pragma once

#include <mutex>
#include <optional>

#include "gpu/gpu.hpp"
#include "jit/runtime/pool.hpp"

namespace weft::gpu {

/// A graph, and what it holds now.
struct Recording {
  std::vector<Launch> launches;
  std::vector<std::shared_ptr<void>> code;
  std::unique_ptr<Graph> graph = {}; ///< Null until its kernels have come twice.
};

/// The last few of a device. A run has one to itself while it uses it.
class Recordings {
public:
  /// One with the same kernels.
  std::optional<Recording> take(const std::vector<Launch>& launches);
  void keep(Recording recording);

private:
  std::mutex mutex_;
  std::vector<Recording> kept_;
};

/// The launches of one run.
class Batch {
public:
  Batch(Gpu& gpu, jit::Pool& pool, Recordings& recordings)
      : gpu_(gpu), pool_(pool), recordings_(recordings) {}

  void launch(const jit::Code& code, std::size_t entry, Grid grid, jit::Words& words);
  void clear(void* device, std::size_t bytes);
  void end_trip();
  /// Sends what it has collected, and collects nothing until a loop has made a few more trips.
  void stop();

private:
  void send_singly();
  void send_as_graph();

  Gpu& gpu_;
  jit::Pool& pool_;
  Recordings& recordings_;
  Recording collected_;
  std::optional<jit::Pool::Reserve> reserve_; ///< While it collects.
  int trips_ = 0;
};

} // namespace weft::gpu
