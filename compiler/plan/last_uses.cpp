// A buffer belongs to the innermost scope that holds all the steps that mention it. A mention
// inside a branch or a loop of that scope counts as one at the construct's `End`, and a mention in
// deferred steps counts as one at the last `Force` of them. The buffer is released after the last.
//
// Loops add two cases. Their state is also released after a trip's last read of it, as the trip
// ends by replacing it. What their test makes for the trip is also released after the loop, as the
// last test has no trip.
//
// What an update or a loop could take over is also released inside the arms of a branch that ends
// its life, after its last read on each path.
#include "compiler/plan/last_uses.hpp"

#include <algorithm>

namespace weft::compiler {
namespace {

class LastUses {
public:
  explicit LastUses(const Plan& plan)
      : plan_(plan), steps_(plan.steps), brackets_(steps_), buffers_(plan.buffers.size()),
        last_forces_(steps_.size()), releases_(steps_.size()) {
    for (const Step& step : steps_) {
      reads_.push_back(buffers_read(plan.graph, step));
      append(mentions_.emplace_back(buffers_written(step)), reads_.back());
    }
  }

  std::vector<std::vector<BufferId>> find() && {
    for (const auto& input : plan_.array_inputs)
      for (const BufferId leaf : input.array.leaves) buffers_[leaf].first = 0;
    find_scopes();
    for (std::size_t at = steps_.size(); at-- != 0;) visit(at);
    keep_inputs();
    for (const StoredArray& result : plan_.results) keep(result);
    for (BufferId buffer = 0; buffer != buffers_.size(); ++buffer) release(buffer);
    release_in_arms();
    return std::move(releases_);
  }

private:
  /// The last step, at one depth of nesting, that needs something.
  struct Span {
    std::size_t depth = 0;
    std::size_t last = 0;
  };
  struct Uses {
    std::optional<std::size_t> first;
    Span span;
    std::optional<std::size_t> scope; ///< The step that opens it, unless it is the whole plan.
    std::optional<Span> in_trip = {}; ///< While the walk is in the loop whose state it is.
    std::vector<std::size_t> reads = {};
    bool is_read_deferred = false;
    bool is_passed_on = false; ///< To an update, an arm's result or a loop's state.
  };

  void find_scopes() {
    std::vector<std::size_t> scopes;
    std::vector<bool> is_deferred;
    for (std::size_t at = 0; at != steps_.size(); ++at) {
      if (closes_scope(steps_[at])) scopes.pop_back();
      last_forces_[at].depth = scopes.size();
      openers_.push_back(scopes.empty() ? std::nullopt : std::optional(scopes.back()));
      is_deferred.push_back(!scopes.empty() &&
                            (is<Defer>(steps_[scopes.back()]) || is_deferred[scopes.back()]));
      for (const BufferId buffer : reads_[at]) {
        const auto* launch = std::get_if<Launch>(&steps_[at]);
        Uses& uses = buffers_[buffer];
        uses.reads.push_back(at);
        uses.is_read_deferred |= is_deferred.back();
        uses.is_passed_on |= is<Assign>(steps_[at]) || (launch != nullptr && launch->starts_update);
      }
      if (opens_scope(steps_[at])) scopes.push_back(at);
      for (const BufferId buffer : mentions_[at]) {
        Uses& uses = buffers_[buffer];
        uses.first = uses.first.value_or(at);
        uses.span.depth = std::ranges::lower_bound(scopes, *uses.first) - scopes.begin();
        uses.scope =
            uses.span.depth == 0 ? std::nullopt : std::optional(scopes[uses.span.depth - 1]);
      }
    }
  }

  /// Walks backwards, so the last `Force` of deferred steps is known before they are.
  void visit(std::size_t at) {
    const Step& step = steps_[at];
    if (is<End>(step)) {
      const std::size_t opener = brackets_.partner[at];
      finishes_.push_back(std::max(at, last_forces_[opener].last));
      if (is<Repeat>(steps_[opener])) {
        for (const BufferId state : buffers_written(steps_[at - 1]))
          buffers_[state].in_trip = {finishes_.size()};
      }
    }
    if (is<Repeat>(step)) release_state(at);
    if (is<If, Repeat, Defer>(step)) finishes_.pop_back();
    if (const auto* force = std::get_if<Force>(&step))
      extend(last_forces_[brackets_.deferred.at(force->number)], at);
    for (const BufferId buffer : mentions_[at]) extend(buffers_[buffer].span, at);
    for (const BufferId buffer : reads_[at])
      if (auto& in_trip = buffers_[buffer].in_trip) extend(*in_trip, at);
  }

  void extend(Span& span, std::size_t at) const {
    span.last = std::max(span.last, span.depth < finishes_.size() ? finishes_[span.depth] : at);
  }

  void release_state(std::size_t repeat) {
    const std::size_t assign = brackets_.end_of(repeat) - 1;
    for (const BufferId state : buffers_written(steps_[assign])) {
      const std::size_t last = std::exchange(buffers_[state].in_trip, {}).value_or(Span{}).last;
      if (brackets_.partner[repeat] < last && last < assign) releases_[last].push_back(state);
    }
  }

  void keep(const StoredArray& array) {
    for (const BufferId leaf : array.leaves) buffers_[leaf].first.reset();
  }

  /// The caller may have given an input up. That matters only if an update could take it over.
  void keep_inputs() {
    const auto is_passed_on = [&](BufferId leaf) { return buffers_[leaf].is_passed_on; };
    for (const auto& input : plan_.array_inputs)
      if (std::ranges::none_of(input.array.leaves, is_passed_on)) keep(input.array);
  }

  void release_in_arms() {
    for (std::size_t end = 0; end != steps_.size(); ++end) {
      if (!is<End>(steps_[end]) || !is<If>(steps_[brackets_.partner[end]])) continue;
      for (const BufferId buffer : releases_[end]) {
        const Uses& uses = buffers_[buffer];
        if (!uses.is_passed_on || uses.is_read_deferred) continue;
        for (auto read = std::ranges::upper_bound(uses.reads, brackets_.partner[end]);
             read != uses.reads.end() && *read < end; ++read)
          if (is_last_on_path(uses.reads, *read, end)) releases_[*read].push_back(buffer);
      }
    }
  }

  /// Whether no read can follow the one at `at`, before `end`. Deep nests are not searched.
  [[nodiscard]] bool is_last_on_path(const std::vector<std::size_t>& reads, std::size_t at,
                                     std::size_t end) const {
    constexpr int deepest = 64;
    for (int depth = 0; depth != deepest; ++depth) {
      const std::size_t opener = openers_[at].value_or(end);
      const auto next = std::ranges::upper_bound(reads, at);
      if (!is<If, Else>(steps_[opener]) ||
          (next != reads.end() && *next < brackets_.partner[opener]))
        return false;
      at = brackets_.end_of(opener);
      if (at == end) return true;
    }
    return false;
  }

  void release(BufferId buffer) {
    const std::optional<std::size_t> first = buffers_[buffer].first;
    const std::optional<std::size_t> scope = buffers_[buffer].scope;
    const Span span = buffers_[buffer].span;
    if (!first) return;
    releases_[span.last].push_back(buffer);
    if (!scope || !is<Repeat>(steps_[*scope])) return;
    const std::size_t test = brackets_.partner[*scope];
    if (*first < test && test < span.last) releases_[brackets_.end_of(test)].push_back(buffer);
  }

  const Plan& plan_;
  const Steps& steps_;
  Brackets brackets_;
  std::vector<std::vector<BufferId>> reads_;
  std::vector<std::vector<BufferId>> mentions_;
  std::vector<std::optional<std::size_t>> openers_; ///< Of the scope that each step is in.
  std::vector<Uses> buffers_;
  std::vector<Span> last_forces_; ///< By the position of the `Defer`.
  /// For each enclosing construct: its `End`, or its last `Force` if it is deferred.
  std::vector<std::size_t> finishes_;
  std::vector<std::vector<BufferId>> releases_;
};

} // namespace

std::vector<std::vector<BufferId>> find_last_uses(const Plan& plan) {
  return LastUses(plan).find();
}

} // namespace weft::compiler
