// Decides how a job reads each source, which launches each rank makes, and what they need of
// others.
#pragma once

#include <compare>

#include "ranks/exchange/fetch.hpp"
#include "ranks/job/survey.hpp"

namespace weft::ranks {

/// How the ranks share a job.
struct Share {
  Cut cut;
  std::int64_t rows; ///< Of the job, which `cut` need not cover.
  /// If the job has one result that can be made in pieces: its extents, with `unit` rows for each.
  Extents result = {};
  std::int64_t unit = 1;
  bool is_last_alone = false;
  /// This rank launches it even for no rows. That changes no exchange, so it may differ between
  /// ranks.
  bool runs_if_empty = false;

  friend bool operator==(const Share&, const Share&) = default;
};

/// How a group's reads reach their source. It shapes the code and so the rounding, and must
/// therefore not depend on the cut.
struct Way {
  enum class Kind : std::uint8_t {
    Whole,   ///< Every rank has the source.
    OnHost,  ///< And its element is an argument.
    Aligned, ///< Through a window of just the launch's own rows.
    Boxed,   ///< Through a window that holds their footprint.
    Gathered ///< Through a table of the entries that they turn out to need.
  };
  Kind kind;
  unsigned narrowed = 0; ///< A bit for each later axis of which the window has only a part.
  bool may_wrap = false;

  [[nodiscard]] bool has_box() const { return kind == Kind::Aligned || kind == Kind::Boxed; }
  friend auto operator<=>(const Way&, const Way&) = default;
};

/// What a schedule follows from, for one group of reads.
struct GroupFacts {
  const Held* source;
  const Footprint* footprint = nullptr; ///< If the source is cut.
  Footprint::Numbers numbers = {};
  bool is_aligned = false;
  /// If the reads can be gathered: how many look-ups they make in a range of rows.
  std::function<double(Range rows)> lookups = {};
  std::size_t number = 0; ///< Of the source.
  /// Whether it is a stage's own, whose extents may differ between ranks and must decide nothing.
  bool is_own = false;
};

struct Schedule {
  struct Window {
    Box box = {};
    std::optional<std::size_t> need = {}; ///< None if the rank's own rows hold the box.
  };
  /// One launch.
  struct Piece {
    Range rows;
    std::vector<Window> windows;
    bool waits = false;
  };
  /// One exchange, and the launches around it.
  struct Round {
    Cut cut;
    Range whole; ///< The rows whose sizes set the rounding.
    std::vector<Need> needs = {};
    std::vector<Piece> pieces = {};
  };

  Schedule(const Team& team, const Share& share, const std::vector<GroupFacts>& groups);

  std::vector<Way> ways;
  std::vector<Round> rounds;
  std::size_t piece_count = 0;
  /// What each part would fetch again, if the job were run in parts. It is infinite for a job that
  /// gathers, as each part would replace the last one's plan. It does not depend on the cut.
  double repeated_bytes = 0;
};

} // namespace weft::ranks
