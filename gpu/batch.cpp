#include "gpu/batch.hpp"

#include <algorithm>
#include <utility>

#include "dsl/src/run/fork.hpp"

namespace weft::gpu {
namespace {

constexpr int trips_before_collecting = 4;
constexpr std::size_t fewest_in_graph = 24;
constexpr std::size_t most_in_graph = 256;
constexpr std::size_t most_reserved_bytes = std::size_t{64} << 20;
constexpr std::size_t most_recordings = 16;

} // namespace

std::optional<Recording> Recordings::take(const std::vector<Launch>& launches) {
  const ir::Lock lock(mutex_);
  const auto found = std::ranges::find_if(kept_, [&](const Recording& each) {
    return std::ranges::equal(each.launches, launches, {}, &Launch::entry, &Launch::entry);
  });
  if (found == kept_.end()) return std::nullopt;
  Recording recording = std::move(*found);
  kept_.erase(found);
  return recording;
}

void Recordings::keep(Recording recording) {
  Recording oldest; // It goes after the lock, as unloading code waits for the device.
  const ir::Lock lock(mutex_);
  kept_.push_back(std::move(recording));
  if (kept_.size() <= most_recordings) return;
  oldest = std::move(kept_.front());
  kept_.erase(kept_.begin());
}

void Batch::launch(const jit::Code& code, std::size_t entry, Grid grid, jit::Words& words) {
  const Geometry& geometry = gpu_.geometry();
  const bool is_small =
      grid.blocks <= geometry.resident_blocks() && grid.shared_bytes <= geometry.shared_bytes;
  if (!is_small || collected_.launches.size() == most_in_graph ||
      (reserve_ && reserve_->bytes() > most_reserved_bytes))
    send_singly();
  if (!is_small || !reserve_) {
    gpu_.launch(code.entries[entry], grid, {words.data(), words.size()});
    return;
  }
  collected_.launches.push_back({code.entries[entry], grid, words});
  if (std::ranges::count(collected_.code, code.owner) == 0) collected_.code.push_back(code.owner);
}

void Batch::clear(void* device, std::size_t bytes) {
  send_singly();
  gpu_.clear(device, bytes);
}

void Batch::end_trip() {
  if (!reserve_) {
    if (++trips_ == trips_before_collecting) reserve_.emplace(pool_);
    return;
  }
  // A state that takes turns between two buffers is back in the first after an even count.
  if (++trips_ % 2 != 0) return;
  trips_ = 0;
  if (collected_.launches.size() >= fewest_in_graph) send_as_graph();
}

void Batch::stop() {
  trips_ = 0;
  if (!reserve_) return;
  send_singly();
  reserve_.reset();
}

void Batch::send_singly() {
  if (!reserve_) return;
  Recording sent = std::exchange(collected_, {});
  for (auto& [entry, grid, words] : sent.launches)
    gpu_.launch(entry, grid, {words.data(), words.size()});
  reserve_->release();
}

void Batch::send_as_graph() {
  std::optional<Recording> known = recordings_.take(collected_.launches);
  if (!known) {
    recordings_.keep({collected_.launches, collected_.code});
    send_singly();
    return;
  }
  std::vector<Launch>& launches = collected_.launches;
  if (known->graph) {
    for (std::size_t k = 0; k != launches.size(); ++k)
      if (launches[k] != known->launches[k]) known->graph->change(k, launches[k]);
  } else {
    known->graph = gpu_.record(launches);
  }
  known->launches.swap(launches);
  launches.clear();
  known->graph->replay();
  collected_.code.clear();
  if (reserve_) reserve_->release();
  recordings_.keep(std::move(*known));
}

} // namespace weft::gpu
