// The calling thread drives the bus, and releases pieces to the host's threads as their slots
// become free. Those take small parts from one counter, and spin between them: a piece lasts a
// tenth of a millisecond, which is too short to sleep, or to wait for the slowest thread.
#include "gpu/pinned_ring.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <exception>
#include <thread>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "dsl/src/run/fork.hpp"
#include "jit/runtime/processor.hpp"

namespace weft::gpu {
namespace {

/// One thread copies at a sixth of the speed of PCIe 5, or less.
constexpr int most_threads = 16;
constexpr std::size_t largest_part = std::size_t{128} << 10;
/// The bus idles during the host's copy of the first piece, or of the last.
constexpr std::size_t fewest_pieces = 16;
/// The host works on this many slots, and the bus on the others.
constexpr std::size_t host_slots = PinnedRing::slot_count / 2;

#ifdef __x86_64__
/// The ring is small enough to stay in the last cache, where the bus can find it. A string move
/// writes whole lines there without reading them; `memcpy` was slower, and varied more.
void copy_cached(void* to, const void* from, std::size_t bytes) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

/// Past the caches: plain stores would first read each line, and this core does not use it next.
void copy_streaming(char* to, const char* from, std::size_t bytes) {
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
  jit::order_streaming_stores();
}
#else
void copy_cached(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void copy_streaming(char* to, const char* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
#endif

template <class Condition>
void spin_until(const Condition& is_done) {
  constexpr int patience = 1 << 12; // After this, the thread that it waits for may need the core.
  for (int tries = 0; !is_done(); ++tries)
    tries < patience ? jit::pause_in_spin() : std::this_thread::yield();
}

} // namespace

/// One copy's division into pieces, and the host's share of it.
class PinnedRing::Transfer {
public:
  struct Piece {
    std::size_t slot;
    char* pinned;
    std::size_t offset;
    std::size_t bytes;
  };

  Transfer(PinnedRing& ring, std::size_t bytes, const HostCopy& copy)
      : ring_(ring), bytes_(bytes), copy_(copy),
        piece_bytes_(std::clamp(std::bit_floor(bytes / fewest_pieces), ring.slot_bytes_ / 4,
                                ring.slot_bytes_)) {}

  [[nodiscard]] std::size_t count() const { return (bytes_ + piece_bytes_ - 1) / piece_bytes_; }

  Piece operator[](std::size_t k) const {
    const std::size_t slot = k % slot_count;
    return {slot, static_cast<char*>(ring_.pinned_.get()) + slot * ring_.slot_bytes_,
            k * piece_bytes_, std::min(piece_bytes_, bytes_ - k * piece_bytes_)};
  }

  /// Lets the host copy the next piece.
  void release(const Piece& piece) {
    left_[piece.slot] = piece.bytes;
    released_ = piece.offset + piece.bytes;
  }

  /// Helps until the host has copied what was last released in this slot.
  void finish_on_host(std::size_t slot) {
    spin_until([&] {
      while (left_[slot] != 0 && copy_a_part()) {
      }
      return left_[slot] == 0;
    });
  }

  void help() {
    while (!is_over_) spin_until([&] { return is_over_ || copy_a_part(); });
  }
  void dismiss_helpers() { is_over_ = true; }

private:
  bool copy_a_part() {
    std::size_t at = claimed_;
    const std::size_t end = std::min(at + std::min(largest_part, piece_bytes_), bytes_);
    if (at >= released_ || !claimed_.compare_exchange_strong(at, end)) return false;
    const Piece piece = (*this)[at / piece_bytes_];
    copy_(piece.pinned + (at - piece.offset), at, end - at);
    left_[piece.slot] -= end - at;
    return true;
  }

  PinnedRing& ring_;
  std::size_t bytes_;
  const HostCopy& copy_;
  std::size_t piece_bytes_;
  std::atomic<std::size_t> released_ = 0;
  std::atomic<std::size_t> claimed_ = 0;
  std::array<std::atomic<std::size_t>, slot_count> left_{};
  std::atomic<bool> is_over_ = false;
};

PinnedRing::PinnedRing(Bus& bus, int threads, std::size_t slot_bytes)
    : bus_(bus), slot_bytes_(slot_bytes),
      threads_(threads != 0 ? std::min(threads, most_threads) : most_threads) {}

void PinnedRing::in_turn(std::size_t bytes, const HostCopy& copy,
                         const std::function<void(Transfer&)>& drive) {
  const ir::Lock turn(mutex_);
  if (!pinned_) pinned_ = bus_.allocate_pinned(slot_count * slot_bytes_);
  Transfer pieces(*this, bytes, copy);
  std::exception_ptr failure;
  threads_.lead([&](int worker) {
    if (worker != 0) {
      pieces.help();
      return;
    }
    try {
      drive(pieces);
    } catch (...) {
      failure = std::current_exception();
    }
    pieces.dismiss_helpers();
  });
  if (!failure) return;
  bus_.drain(); // The next copy must not find the slots still in use.
  std::rethrow_exception(failure);
}

void PinnedRing::upload(void* device, const void* host, std::size_t bytes) {
  const auto fill = [&](char* pinned, std::size_t offset, std::size_t length) {
    copy_cached(pinned, static_cast<const char*>(host) + offset, length);
  };
  in_turn(bytes, fill, [&](Transfer& pieces) {
    std::size_t filling = 0;
    for (std::size_t k = 0; k != pieces.count(); ++k) {
      for (; filling != std::min(k + host_slots, pieces.count()); ++filling) {
        if (filling >= slot_count) bus_.await(pieces[filling].slot);
        pieces.release(pieces[filling]);
      }
      const auto [slot, pinned, offset, length] = pieces[k];
      pieces.finish_on_host(slot);
      bus_.start_upload(slot, static_cast<char*>(device) + offset, pinned, length);
      if (k + 1 == pieces.count()) bus_.await(slot);
    }
  });
}

void PinnedRing::download(void* host, const void* device, std::size_t bytes) {
  const auto empty = [&](char* pinned, std::size_t offset, std::size_t length) {
    copy_streaming(static_cast<char*>(host) + offset, pinned, length);
  };
  in_turn(bytes, empty, [&](Transfer& pieces) {
    std::size_t fetching = 0;
    for (std::size_t k = 0; k != pieces.count(); ++k) {
      for (; fetching != std::min(k + slot_count - host_slots, pieces.count()); ++fetching) {
        const auto [slot, pinned, offset, length] = pieces[fetching];
        pieces.finish_on_host(slot);
        bus_.start_download(slot, pinned, static_cast<const char*>(device) + offset, length);
      }
      bus_.await(pieces[k].slot);
      pieces.release(pieces[k]);
    }
    for (std::size_t slot = 0; slot != slot_count; ++slot) pieces.finish_on_host(slot);
  });
}

} // namespace weft::gpu
