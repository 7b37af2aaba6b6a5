// Where a loop's test depends on data, the host need not wait for it on every trip. It guesses that
// the test holds, and queues the next trip under a gate, which is the flag that the test writes.
// Flags start as false, so once one test fails no later kernel does anything, and all later flags
// stay false. After some trips the host reads the flags, and goes back to the first wrong guess.
//
// For that it keeps each trip's state. So it runs ahead only as far as that takes little memory,
// which is also where waiting would cost most.
#pragma once

#include <optional>

#include "jit/runtime/bound_memory.hpp"
#include "jit/runtime/cursor.hpp"

namespace weft::jit {

class RunAhead {
public:
  RunAhead(Device& device, Queue& queue, HostValues& host, BoundMemory& memory, Cursor& cursor,
           std::vector<std::int64_t>& trips)
      : device_(device), queue_(queue), host_(host), memory_(memory), cursor_(cursor),
        trips_(trips) {}

  /// Whether steps are being taken on a guess.
  [[nodiscard]] bool is_guessing() const { return !guesses_.empty(); }
  [[nodiscard]] bool can_guess(const compiler::ReadScalar& step) const {
    return &step == test_ && has_flag_;
  }

  /// The host has read that a loop's test holds. It may guess the next few.
  void note_trip(const compiler::ReadScalar& test);
  /// Whether the buffer is a test's, and has been given a flag.
  bool allocate(compiler::BufferId buffer);
  /// Returns whether it has now guessed as many as it may.
  bool guess();
  /// Waits for the device. If a guess was wrong, takes the run back to it, and returns false.
  bool confirm();
  /// The loop has ended.
  void stop();

private:
  struct Guess {
    HostValues host;
    BoundMemory::State memory;
    Cursor cursor;
    std::vector<std::int64_t> trips;
  };

  [[nodiscard]] char* flag(std::size_t number) const;

  Device& device_;
  Queue& queue_;
  HostValues& host_;
  BoundMemory& memory_;
  Cursor& cursor_;
  std::vector<std::int64_t>& trips_;
  const compiler::ReadScalar* test_ = nullptr; ///< While it has flags for it.
  Block flags_;
  std::size_t flag_count_ = 0;
  bool has_flag_ = false; ///< The test's buffer is the next one.
  std::vector<Guess> guesses_;
  std::int64_t noted_trips_ = 0;
  std::size_t noted_bytes_ = 0;
};

} // namespace weft::jit
