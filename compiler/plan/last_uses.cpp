// A buffer belongs to the innermost scope that holds all the steps that mention it. A mention
// inside a branch or a loop of that scope counts as one at the construct's `End`, and a mention in
// deferred steps counts as one at the last `Force` of them. The buffer is released after the last.
//
// Loops add two cases. Their state is also released after a trip's last read of it, as the trip
// ends by replacing it. What their test makes for the trip is also released after the loop, as the
// last test has no trip.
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
  };

  void find_scopes() {
    std::vector<std::size_t> scopes;
    for (std::size_t at = 0; at != steps_.size(); ++at) {
      if (closes_scope(steps_[at])) scopes.pop_back();
      last_forces_[at].depth = scopes.size();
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
    std::vector<bool> is_passed_on(buffers_.size());
    for (std::size_t at = 0; at != steps_.size(); ++at) {
      const auto* launch = std::get_if<Launch>(&steps_[at]);
      if (is<Assign>(steps_[at]) || (launch != nullptr && launch->starts_update))
        for (const BufferId buffer : reads_[at]) is_passed_on[buffer] = true;
    }
    for (const auto& input : plan_.array_inputs)
      if (!std::ranges::any_of(input.array.leaves,
                               [&](BufferId leaf) -> bool { return is_passed_on[leaf]; }))
        keep(input.array);
  }

  void release(BufferId buffer) {
    const auto& [first, span, scope, in_trip] = buffers_[buffer];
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
