#include "jit/runtime/run_ahead.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::jit {
namespace {

constexpr std::size_t fewest_guesses = 4;
constexpr std::size_t most_guesses = 128;
constexpr std::size_t most_kept_bytes = std::size_t{32} << 20;
/// Each is aligned as any buffer is.
constexpr std::size_t flag_bytes = 64;

} // namespace

char* RunAhead::flag(std::size_t number) const {
  return static_cast<char*>(flags_.get()) + number * flag_bytes;
}

void RunAhead::note_trip(const compiler::ReadScalar& test) {
  const std::int64_t trips = trips_.back();
  const auto since = static_cast<std::size_t>(std::max<std::int64_t>(trips - noted_trips_, 1));
  const std::size_t trip_bytes = (memory_.bytes_claimed() - noted_bytes_) / since;
  noted_trips_ = trips;
  noted_bytes_ = memory_.bytes_claimed();
  // Trips past the last are wasted, so they are at most a quarter of those that have been made.
  flag_count_ = std::min({static_cast<std::size_t>(trips) / 4, most_guesses,
                          most_kept_bytes / std::max<std::size_t>(trip_bytes, 1)});
  stop();
  if (flag_count_ < fewest_guesses) return;
  flags_ = device_.allocate(flag_count_ * flag_bytes);
  queue_.clear(flags_.get(), flag_count_ * flag_bytes);
  test_ = &test;
}

bool RunAhead::allocate(compiler::BufferId buffer) {
  if (test_ == nullptr || buffer != test_->buffer) return false;
  memory_[buffer] = {Block(flags_, flag(guesses_.size())), nullptr};
  return has_flag_ = true;
}

bool RunAhead::guess() {
  queue_.set_gate(flag(guesses_.size()));
  guesses_.push_back({host_, memory_.state(), cursor_, trips_});
  host_.set(test_->symbol, 1);
  has_flag_ = false;
  return guesses_.size() == flag_count_;
}

bool RunAhead::confirm() {
  std::vector<Guess> guesses = std::exchange(guesses_, {});
  const compiler::Value symbol = test_->symbol;
  std::array<char, most_guesses * flag_bytes> flags; // NOLINT(*-member-init): it is read into.
  queue_.set_gate(nullptr);
  queue_.read(flags.data(), flags_.get(), guesses.size() * flag_bytes);
  stop();
  for (std::size_t number = 0; number != guesses.size(); ++number) {
    if (flags[number * flag_bytes] != 0) continue;
    Guess& wrong = guesses[number];
    host_ = std::move(wrong.host);
    memory_.restore(std::move(wrong.memory));
    cursor_ = std::move(wrong.cursor);
    trips_ = std::move(wrong.trips);
    host_.set(symbol, 0);
    return false;
  }
  return true;
}

void RunAhead::stop() {
  test_ = nullptr;
  has_flag_ = false;
  flags_ = nullptr;
}

} // namespace weft::jit
