#include "backend-ptx/pinned_ring.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <exception>

#include <emmintrin.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace weft::ptx {
namespace {

/// One thread copies at about a sixth of the speed of PCIe 5.
constexpr int most_threads = 16;
constexpr std::size_t task_bytes = std::size_t{128} << 10;
/// The bus idles during the host's copy of the first piece, or of the last.
constexpr std::size_t fewest_pieces = 16;

/// Past the caches: plain stores would first read each line, and this core does not use it next.
void stream_bytes(char* to, const char* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  std::size_t at = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, at);
  for (; at + line <= bytes; at += line) {
    for (std::size_t part = at; part != at + line; part += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + part),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + part)));
    }
  }
  std::memcpy(to + at, from + at, bytes - at);
  _mm_sfence();
}

/// TBB prints a warning if an arena wants more.
int threads_allowed() {
  using Control = tbb::global_control;
  return static_cast<int>(
      std::min<std::size_t>(Control::active_value(Control::max_allowed_parallelism), most_threads));
}

} // namespace

struct PinnedRing::Threads : tbb::task_arena {
  using task_arena::task_arena;

  void copy(char* to, const char* from, std::size_t bytes) {
    execute([&] {
      tbb::parallel_for(std::size_t{0}, bytes, task_bytes, [&](std::size_t at) {
        stream_bytes(to + at, from + at, std::min(task_bytes, bytes - at));
      });
    });
  }
};

/// One copy's turn at the ring, and its division into pieces.
class PinnedRing::Transfer {
public:
  struct Piece {
    std::size_t slot;
    char* pinned;
    std::size_t offset;
    std::size_t bytes;
  };

  Transfer(PinnedRing& ring, std::size_t bytes)
      : ring_(ring), turn_(ring.mutex_), bytes_(bytes),
        piece_bytes_(std::clamp(std::bit_floor(bytes / fewest_pieces), ring.slot_bytes_ / 8,
                                ring.slot_bytes_)) {
    if (!ring.pinned_) ring.pinned_ = ring.bus_.allocate_pinned(slot_count * ring.slot_bytes_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  /// The next copy must not find the slots of a failed one still in use.
  ~Transfer() {
    if (std::uncaught_exceptions() != 0) ring_.bus_.drain();
  }

  [[nodiscard]] std::size_t count() const { return (bytes_ + piece_bytes_ - 1) / piece_bytes_; }

  Piece operator[](std::size_t k) const {
    const std::size_t slot = k % slot_count;
    return {slot, static_cast<char*>(ring_.pinned_.get()) + slot * ring_.slot_bytes_,
            k * piece_bytes_, std::min(piece_bytes_, bytes_ - k * piece_bytes_)};
  }

private:
  PinnedRing& ring_;
  std::scoped_lock<std::mutex> turn_;
  std::size_t bytes_;
  std::size_t piece_bytes_;
};

PinnedRing::PinnedRing(Bus& bus, int threads, std::size_t slot_bytes)
    : bus_(bus), slot_bytes_(slot_bytes),
      threads_(std::make_unique<Threads>(
          std::min({threads != 0 ? threads : most_threads, most_threads,
                    tbb::info::default_concurrency(), threads_allowed()}))) {}

PinnedRing::~PinnedRing() = default;

void PinnedRing::upload(void* device, const void* host, std::size_t bytes) {
  const Transfer pieces(*this, bytes);
  for (std::size_t k = 0; k != pieces.count(); ++k) {
    const auto [slot, pinned, offset, length] = pieces[k];
    if (k >= slot_count) bus_.await(slot);
    threads_->copy(pinned, static_cast<const char*>(host) + offset, length);
    bus_.start_upload(slot, static_cast<char*>(device) + offset, pinned, length);
    if (k + 1 == pieces.count()) bus_.await(slot);
  }
}

void PinnedRing::download(void* host, const void* device, std::size_t bytes) {
  const Transfer pieces(*this, bytes);
  std::size_t started = 0;
  for (std::size_t k = 0; k != pieces.count(); ++k) {
    for (; started != std::min(k + slot_count, pieces.count()); ++started) {
      const auto [slot, pinned, offset, length] = pieces[started];
      bus_.start_download(slot, pinned, static_cast<const char*>(device) + offset, length);
    }
    const auto [slot, pinned, offset, length] = pieces[k];
    bus_.await(slot);
    threads_->copy(static_cast<char*>(host) + offset, pinned, length);
  }
}

} // namespace weft::ptx
