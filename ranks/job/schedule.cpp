// A rank's range is one launch if all that it reads is its own. If the reads only reach a little
// past its rows, it is three: the interior, which reads them where they lie while the messages
// travel, and two edges with small windows. If the windows are large, as a transpose's are, the
// range is first cut into slabs, each with an exchange of its own.
#include "ranks/job/schedule.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "dsl/src/ir/known_numbers.hpp"

namespace weft::ranks {
namespace {

constexpr std::int64_t most_slabs = 32;
/// A back end may unroll an axis of up to this extent, so a window has all of it.
constexpr std::int64_t longest_short = ir::PlanExtents::longest_short;

Box box_for(const GroupFacts& group, const Way& way, Range rows) {
  const Extents& extents = group.source->extents;
  Box box = box_of(extents);
  if (way.kind == Way::Kind::Aligned) {
    box.front() = box.front() & rows;
    return box;
  }
  const Intervals touched = group.footprint->on_axis(0, rows, group.numbers);
  box.front() = (way.may_wrap ? arc_within : hull_within)(touched, extents.front());
  for (std::size_t axis = 1; axis != box.size(); ++axis)
    if ((way.narrowed >> axis & 1) != 0)
      box[axis] = hull_within(group.footprint->on_axis(axis, rows, group.numbers), extents[axis]);
  if (size_of(extents_of(box)) == 0) box.front() = {};
  return box;
}

/// Judges by a typical range, and not by any rank's.
Way way_for(const GroupFacts& group, const std::vector<GroupFacts>& all, const Share& share,
            const Thresholds& thresholds) {
  const Held& source = *group.source;
  if (!source.is_cut()) return {source.on_host.empty() ? Way::Kind::Whole : Way::Kind::OnHost};
  if (group.is_aligned) return {Way::Kind::Aligned};
  const Range typical = Range{0, share.rows}.part(std::min<std::int64_t>(share.rows / 2, 7),
                                                  std::clamp<std::int64_t>(share.rows, 1, 16));
  Way way{Way::Kind::Boxed, ~0U, group.footprint->may_wrap()};
  const Extents touched = extents_of(box_for(group, way, typical));
  way.narrowed = 0;
  for (std::size_t axis = 1; axis != touched.size(); ++axis)
    if (source.extents[axis] > longest_short && touched[axis] <= source.extents[axis] / 2)
      way.narrowed |= 1U << axis;
  if (!group.lookups || source.bytes() <= thresholds.gathered_bytes) return way;
  const bool is_scattered = group.footprint->depends_on_data() ||
                            static_cast<double>(touched.front()) > 8 * group.lookups(typical);
  // A gather stores a number for each look-up, which must not dwarf what is stored anyway.
  double lookups = 0;
  double stored = 0;
  for (const GroupFacts& each : all) {
    if (!each.is_own && &*std::ranges::find(all, each.source, &GroupFacts::source) == &each)
      stored += static_cast<double>(size_of(each.source->extents));
    if (each.source == &source && each.lookups &&
        (&each == &group || each.footprint->depends_on_data()))
      lookups += each.lookups({0, share.rows});
  }
  const double room = std::max(8 * static_cast<double>(size_of(source.extents)), 2 * stored);
  return is_scattered && lookups <= room ? Way{Way::Kind::Gathered} : way;
}

double repeated_bytes_of(const GroupFacts& group, const Way& way, std::int64_t rows) {
  if (way.kind == Way::Kind::Gathered) return std::numeric_limits<double>::infinity();
  if (way.kind != Way::Kind::Boxed || rows == 0) return 0;
  return bytes_of(group.source->types, extents_of(box_for(group, way, {rows / 2, rows / 2 + 1})));
}

class Scheduler {
public:
  Scheduler(const Team& team, const Share& share, const std::vector<GroupFacts>& groups,
            const std::vector<Way>& ways)
      : team_(team), share_(share), groups_(groups), ways_(ways),
        can_divide_(!share.result.empty() &&
                    std::ranges::count(ways, Way::Kind::Gathered, &Way::kind) == 0) {
    for (std::size_t k = 0; k != ways.size(); ++k)
      if (ways[k].has_box()) boxed_.push_back(k);
  }

  [[nodiscard]] std::vector<Schedule::Round> rounds() const {
    const Range body{0, share_.rows - (share_.is_last_alone ? 1 : 0)};
    const auto round_of = [&](Range whole, const auto& take) {
      Schedule::Round round{share_.cut, whole};
      for (Range& range : round.cut) range = take(range & whole);
      for (int rank = 0; rank != team_.size(); ++rank) add_pieces(round, rank);
      return round;
    };
    std::vector<Schedule::Round> rounds;
    for (std::int64_t k = 0, count = slab_count(); k != count; ++k)
      rounds.push_back(round_of(body, [&](Range range) { return range.part(k, count); }));
    if (share_.is_last_alone)
      rounds.push_back(round_of({body.limit, share_.rows}, std::identity{}));
    return rounds;
  }

private:
  [[nodiscard]] Box box(std::size_t group, Range rows) const {
    return box_for(groups_[group], ways_[group], rows);
  }
  [[nodiscard]] bool is_own(std::size_t group, int rank, const Box& box) const {
    return groups_[group].source->cut[rank].contains(box.front());
  }
  [[nodiscard]] double window_bytes(const std::vector<std::size_t>& groups, int rank,
                                    Range rows) const {
    double bytes = 0;
    for (const std::size_t group : groups)
      if (const Box wanted = box(group, rows); !is_own(group, rank, wanted))
        bytes += bytes_of(groups_[group].source->types, extents_of(wanted));
    return bytes;
  }
  /// The groups that find, or do not find, what the middle row needs among the rank's own.
  [[nodiscard]] std::vector<std::size_t> groups_with(bool is_near, int rank, Range rows) const {
    const std::int64_t middle = std::midpoint(rows.first, rows.limit - 1);
    std::vector<std::size_t> found;
    for (const std::size_t group : boxed_)
      if (is_own(group, rank, box(group, {middle, middle + 1})) == is_near) found.push_back(group);
    return found;
  }

  [[nodiscard]] std::int64_t slab_count() const {
    double most = 1;
    for (int rank = 0; can_divide_ && rank != team_.size(); ++rank) {
      const Range rows = share_.cut[rank];
      if (rows.size() < 2) continue;
      const std::vector<std::size_t> far = groups_with(false, rank, rows);
      const double bytes = window_bytes(far, rank, rows);
      if (window_bytes(far, rank, rows.part(0, 2)) < 0.75 * bytes)
        most = std::max(most, std::ceil(bytes / team_.thresholds().slab_bytes));
    }
    return static_cast<std::int64_t>(std::min<double>(most, most_slabs));
  }

  [[nodiscard]] Range interior_of(int rank, Range rows) const {
    if (!can_divide_) return rows;
    const std::vector<std::size_t> near = groups_with(true, rank, rows);
    if (window_bytes(near, rank, rows) <= team_.thresholds().copied_bytes) return rows;
    const std::int64_t middle = std::midpoint(rows.first, rows.limit - 1);
    // How many of `most` rows on one side can join the middle one. Nearly all can, as a rule.
    const auto reach = [&](std::int64_t most, const auto& range_with) {
      const auto fits = [&](std::int64_t count) {
        return window_bytes(near, rank, range_with(count)) == 0;
      };
      std::int64_t step = 1;
      std::int64_t known = most;
      for (; !fits(known); step *= 2) known = std::max<std::int64_t>(known - step, 0);
      for (step /= 2; step != 0; step /= 2)
        if (known + step < most && fits(known + step)) known += step;
      return known;
    };
    Range interior{middle - reach(middle - rows.first,
                                  [&](std::int64_t k) { return Range{middle - k, middle + 1}; }),
                   middle + 1 + reach(rows.limit - middle - 1, [&](std::int64_t k) {
                     return Range{middle, middle + 1 + k};
                   })};
    // Kernels write best from the start of a cache line.
    constexpr std::int64_t line = 64;
    if (interior.size() >= line * line)
      interior.first += (share_.cut[rank].first - interior.first) & (line - 1);
    return interior;
  }

  void add_pieces(Schedule::Round& round, int rank) const {
    const Range rows = round.cut[rank];
    if (rows.is_empty() && share_.runs_if_empty && rank == team_.rank()) {
      Schedule::Piece& piece = round.pieces.emplace_back(
          Schedule::Piece{rows, std::vector<Schedule::Window>(groups_.size())});
      for (const std::size_t group : boxed_) piece.windows[group].box = {Range()};
    }
    if (rows.is_empty() || (boxed_.empty() && rank != team_.rank())) return;
    const Range interior = interior_of(rank, rows);
    std::vector<Need> needs;
    for (const Range part :
         {interior, Range{rows.first, interior.first}, Range{interior.limit, rows.limit}}) {
      if (part.is_empty()) continue;
      Schedule::Piece piece{part, std::vector<Schedule::Window>(groups_.size())};
      for (const std::size_t group : boxed_) {
        auto& [wanted, number] = piece.windows[group] = {box(group, part)};
        if (is_own(group, rank, wanted)) continue;
        const Need need{rank, groups_[group].number, wanted};
        const auto place = static_cast<std::size_t>(std::ranges::find(needs, need) - needs.begin());
        number = round.needs.size() + place;
        piece.waits = true;
        const bool matters =
            team_.story() != nullptr || concerns(team_.rank(), need, *groups_[group].source);
        if (place == needs.size() && matters) needs.push_back(need);
      }
      if (rank == team_.rank()) round.pieces.push_back(std::move(piece));
    }
    round.needs.insert(round.needs.end(), needs.begin(), needs.end());
  }

  const Team& team_;
  const Share& share_;
  const std::vector<GroupFacts>& groups_;
  const std::vector<Way>& ways_;
  bool can_divide_;
  std::vector<std::size_t> boxed_;
};

} // namespace

Schedule::Schedule(const Team& team, const Share& share, const std::vector<GroupFacts>& groups) {
  for (const GroupFacts& group : groups) {
    ways.push_back(way_for(group, groups, share, team.thresholds()));
    repeated_bytes += repeated_bytes_of(group, ways.back(), share.rows);
  }
  rounds = Scheduler(team, share, groups, ways).rounds();
  for (const Round& round : rounds) piece_count += round.pieces.size();
}

} // namespace weft::ranks
