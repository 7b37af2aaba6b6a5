// The ranks, during one collective call.
//
// All of them go through the same exchanges whatever happens. One that fails keeps its error and
// turns *idle*: it computes nothing more, and its messages arrive empty, which makes their
// receivers idle too. At the next *agreement* every rank throws the earliest error.
#pragma once

#include <array>
#include <optional>

#include <weft/detail/ranks.hpp>

#include "dsl/src/run/engine.hpp"
#include "ranks/exchange/failure.hpp"
#include "ranks/exchange/held.hpp"
#include "ranks/story.hpp"

namespace weft::ranks {

/// The sizes at which a run changes its ways. Tests lower them, to go every way with small arrays.
struct Thresholds {
  double large_bytes = 32 << 20;    ///< An array of this size is cut.
  double slab_bytes = 8 << 20;      ///< Work that would fetch more at once goes in slabs.
  double copied_bytes = 32 << 10;   ///< Copying this much is quicker than launching twice more.
  double gathered_bytes = 4 << 10;  ///< A smaller table goes whole to those who look things up.
  double chunk_bytes = 1 << 10;     ///< What a fold's chunk may need of other ranks.
  std::int64_t shortest_chunk = 16; ///< In rows.
};

class Team {
public:
  using Message = detail::Transport::Message;
  using Words = std::array<std::int64_t, 3>;

  /// With a `story` it only rehearses: this rank is idle, and the others take no part.
  Team(detail::Transport& transport, const Backend& backend, const Thresholds& thresholds,
       detail::Traffic& traffic, Story* story = nullptr);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] ir::Engine& engine() const { return backend_.engine(); }
  [[nodiscard]] const Thresholds& thresholds() const { return thresholds_; }
  /// Only CUDA's addresses mean anything outside their back end.
  [[nodiscard]] bool takes_device_pointers() const {
    return transport_.takes_device_pointers() && engine().device().kind == ir::DeviceKind::Cuda;
  }
  [[nodiscard]] Story* story() const { return story_; }
  [[nodiscard]] bool is_idle() const { return is_idle_; }

  /// Does work that only this rank may fail at, unless it is idle. `work` must not communicate.
  template <class Work>
  void attempt(const Work& work) {
    if (is_idle_) return;
    try {
      work();
    } catch (...) {
      note_failure();
    }
  }
  /// Orders failures.
  void next_step() { ++step_; }

  /// Does a whole call, and ends it with an agreement. Outside `attempt`, `work` must throw on all
  /// ranks or on none.
  void together(const std::function<void()>& work);
  /// An agreement. Returns each rank's words.
  std::vector<Words> agree(Words own = {});
  /// Likewise, the first of them.
  std::vector<std::int64_t> agree_on(std::int64_t own);

  // These three may follow only an agreement, with no attempt between.
  std::vector<std::int64_t> all_gather(const std::vector<std::int64_t>& own);
  /// One number to each rank, and from each.
  std::vector<std::int64_t> all_to_all(const std::vector<std::int64_t>& sent);
  std::string broadcast(std::string text, int root);

  void start(std::vector<Message>& sends, std::vector<Message>& receives);
  void finish();

private:
  void note_failure();
  void count(std::size_t bytes, std::int64_t messages = 1);

  detail::Transport& transport_;
  int rank_;
  int size_;
  const Backend& backend_;
  const Thresholds& thresholds_;
  detail::Traffic& traffic_;
  Story* story_;
  bool is_idle_;
  bool has_thrown_ = false;
  std::int64_t step_ = 0;
  std::int64_t failed_step_;
  Failure failure_;
};

} // namespace weft::ranks
