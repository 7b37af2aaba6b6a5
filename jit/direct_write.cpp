// Follows the result back through the steps, into the arms of branches and to the buffers that it
// inherits. The trail ends where its shape is not yet known, since a mismatch must write nothing.
#include "jit/direct_write.hpp"

#include <algorithm>

#include "compiler/walk.hpp"

namespace weft::jit {
namespace {

using compiler::Allocate;
using compiler::Assign;
using compiler::BufferId;
using compiler::Step;
using compiler::Value;
using compiler::Values;
using Use = DirectWrite::Use;

template <class T>
bool has(const std::vector<T>& list, T item) {
  return std::ranges::find(list, item) != list.end();
}

template <class T>
T source_of(const std::vector<Assign::Move<T>>& moves, T to) {
  const auto move = std::ranges::find(moves, to, &Assign::Move<T>::to);
  return move != moves.end() ? move->from : to;
}

class Trail {
public:
  Trail(const compiler::Plan& plan, std::vector<DirectWrite>& found) : plan_(plan), found_(found) {}

  void follow(const compiler::Steps& steps, BufferId buffer, Values extents) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      if (const auto* allocate = std::get_if<Allocate>(&*step)) {
        if (allocate->buffer != buffer) continue;
        if (!plan_.buffers[buffer].is_oversized)
          found_.push_back({allocate, extents, uses_after(*allocate)});
        return;
      }
      if (const auto* inherit = std::get_if<compiler::Inherit>(&*step)) {
        follow(inherit->copy, buffer, extents);
        buffer = source_of(inherit->buffers, buffer);
        continue;
      }
      const auto* branch = std::get_if<compiler::Branch>(&*step);
      if (branch != nullptr && has(buffers_assigned(branch->if_true), buffer)) {
        follow(branch->if_true, buffer, extents);
        follow(branch->if_false, buffer, extents);
        return;
      }
      const auto* assign = std::get_if<Assign>(&*step);
      if (assign != nullptr && ends_arm(*step, steps)) {
        buffer = source_of(assign->buffers, buffer);
        for (Value& extent : extents) extent = source_of(assign->symbols, extent);
      }
      if (changes(*step, buffer, extents)) return;
    }
  }

private:
  [[nodiscard]] bool ends_arm(const Step& assign, const compiler::Steps& steps) const {
    return &steps != &plan_.steps && &assign == last_assign(steps);
  }

  static const Step* last_assign(const compiler::Steps& steps) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
      if (std::holds_alternative<Assign>(*step)) return &*step;
    return nullptr;
  }

  static std::vector<BufferId> buffers_assigned(const compiler::Steps& arm) {
    return buffers_written(*last_assign(arm));
  }

  /// Whether the step, or one inside it, points the buffer elsewhere or has a say in the extents.
  [[nodiscard]] bool changes(const Step& step, BufferId buffer, const Values& extents) const {
    const Values sources = cone(plan_.graph, extents, compiler::LoopBodies::Skip);
    bool does = false;
    const std::span one_step(&step, 1);
    for_each_step(one_step, [&](const Step& each) {
      if (const auto* read = std::get_if<compiler::ReadScalar>(&each))
        does |= has(sources, read->symbol);
      if (const auto* assign = std::get_if<Assign>(&each)) {
        does |= has(buffers_written(each), buffer);
        for (const auto& move : assign->symbols) does |= has(sources, move.to);
      }
    });
    return does;
  }

  /// An input that is assigned may be read under another name, whenever that happened.
  [[nodiscard]] std::vector<Use> uses_after(const Allocate& allocate) const {
    std::vector<Use> uses(plan_.buffers.size(), Use::None);
    bool has_started = false;
    bool is_written = false;
    for_each_step(plan_.steps, [&](const Step& step) {
      has_started |= std::get_if<Allocate>(&step) == &allocate;
      if (!has_started && !std::holds_alternative<Assign>(step)) return;
      const auto* launch = std::get_if<compiler::Launch>(&step);
      for (const BufferId read : buffers_read(plan_.graph, step)) {
        const bool is_in_place =
            !is_written && launch != nullptr && reads_in_place(*launch, read, allocate.buffer);
        uses[read] = std::max(uses[read], is_in_place ? Use::InPlace : Use::Other);
      }
      is_written |= has(buffers_written(step), allocate.buffer);
    });
    return uses;
  }

  const compiler::Plan& plan_;
  std::vector<DirectWrite>& found_;
};

} // namespace

std::vector<DirectWrite> find_direct_writes(const compiler::Plan& plan) {
  std::vector<DirectWrite> found;
  const compiler::StoredArray& result = plan.results.front();
  Trail(plan, found).follow(plan.steps, result.leaves.front(), result.extents);
  return found;
}

} // namespace weft::jit
