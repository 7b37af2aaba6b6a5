// Follows each leaf of the results back through the steps, into the arms of branches and to the
// buffers that it inherits. The search ends where its shape is not yet known, since a mismatch must
// write nothing.
#include "jit/runtime/direct_write.hpp"

#include <algorithm>

#include "compiler/graph/walk.hpp"

namespace weft::jit {
namespace {

using namespace compiler;

template <class T>
const Assign::Move<T>* move_to(const std::vector<Assign::Move<T>>& moves, T to) {
  const auto move = std::ranges::find(moves, to, &Assign::Move<T>::to);
  return move != moves.end() ? &*move : nullptr;
}

template <class T>
T source_of(const std::vector<Assign::Move<T>>& moves, T to) {
  const auto* move = move_to(moves, to);
  return move != nullptr ? move->from : to;
}

class BackwardSearch {
public:
  BackwardSearch(const compiler::Plan& plan, const Brackets& brackets, DirectWrites& found)
      : plan_(plan), steps_(plan.steps), brackets_(brackets), found_(found) {}

  void run() && {
    for (const StoredArray& result : plan_.results)
      for (const BufferId leaf : result.leaves)
        pending_.push_back({pending_.size(), steps_.size(), leaf, result.extents});
    while (!pending_.empty()) {
      Result next = std::move(pending_.back());
      pending_.pop_back();
      follow(std::move(next));
    }
  }

private:
  /// What will be the result, as it is named before the step at `end`.
  struct Result {
    std::size_t leaf;
    std::size_t end;
    BufferId buffer;
    Values extents;
  };

  /// The `Assign` that ends an arm.
  [[nodiscard]] std::size_t last_assign(std::size_t end) const {
    while (!is<Assign>(steps_[--end])) {
    }
    return end;
  }

  void follow(Result result) {
    const Values sources = cone(plan_.graph, result.extents, LoopBodies::Skip);
    for (std::size_t at = result.end; at-- != 0;) {
      if (is<If, Else>(steps_[at])) break;
      if (note_if_allocation(at, result)) return;
      const std::size_t last = at;
      if (is<End>(steps_[at])) at = brackets_.partner[at];
      if (const auto* inherit = std::get_if<Inherit>(&steps_[at])) {
        for (std::size_t inner = at; inner != last; ++inner) note_if_allocation(inner, result);
        result.buffer = source_of(inherit->buffers, result.buffer);
      } else if (is<If>(steps_[at]) && enter_arms({brackets_.partner[at], last}, result)) {
        return;
      }
      for (std::size_t inner = at; inner <= last; ++inner)
        if (changes(steps_[inner], result.buffer, sources)) return;
    }
  }

  bool note_if_allocation(std::size_t at, const Result& result) {
    const auto* allocate = std::get_if<Allocate>(&steps_[at]);
    if (allocate == nullptr || allocate->buffer != result.buffer) return false;
    std::size_t writer = at;
    while (is<Allocate>(steps_[writer])) ++writer;
    if (!plan_.buffers[result.buffer].is_oversized)
      found_.allocations[at] = {result.leaf, result.extents, writer};
    return true;
  }

  /// Returns false if the branch whose arms end there does not yield the result.
  bool enter_arms(std::array<std::size_t, 2> ends, const Result& result) {
    for (const std::size_t end : ends) {
      const std::size_t at = last_assign(end);
      const auto& assign = std::get<Assign>(steps_[at]);
      if (move_to(assign.buffers, result.buffer) == nullptr) return false;
      Result& inner = pending_.emplace_back(
          Result{result.leaf, at, source_of(assign.buffers, result.buffer), result.extents});
      for (Value& extent : inner.extents) extent = source_of(assign.symbols, extent);
    }
    return true;
  }

  /// Whether the step points the buffer elsewhere, or sets one of the symbols among `sources`.
  static bool changes(const Step& step, BufferId buffer, const Values& sources) {
    const auto is_source = [&](Value symbol) {
      return std::ranges::binary_search(sources, symbol);
    };
    if (const auto* read = std::get_if<ReadScalar>(&step)) return is_source(read->symbol);
    const auto* assign = std::get_if<Assign>(&step);
    return assign != nullptr &&
           (move_to(assign->buffers, buffer) != nullptr ||
            std::ranges::any_of(assign->symbols, is_source, &Assign::Move<Value>::to));
  }

  const compiler::Plan& plan_;
  const Steps& steps_;
  const Brackets& brackets_;
  DirectWrites& found_;
  std::vector<Result> pending_;
};

} // namespace

DirectWrites find_direct_writes(const compiler::Plan& plan, const Brackets& brackets) {
  DirectWrites found{{}, std::vector<std::size_t>(plan.buffers.size())};
  BackwardSearch(plan, brackets, found).run();
  // What is assigned may be read under another name, and deferred steps may run, at any later time.
  const std::size_t any_time = plan.steps.size() + 1;
  std::size_t deferred_until = 0;
  for (std::size_t at = 0; at != plan.steps.size(); ++at) {
    const Step& step = plan.steps[at];
    if (is<Defer>(step)) deferred_until = std::max(deferred_until, brackets.end_of(at));
    for (const BufferId buffer : buffers_read(plan.graph, step))
      found.read_until[buffer] = std::max(
          found.read_until[buffer], is<Assign>(step) || at < deferred_until ? any_time : at + 1);
  }
  return found;
}

} // namespace weft::jit
