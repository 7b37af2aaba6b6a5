#pragma once

#include <vector>

#include "compiler/plan/plan.hpp"

namespace weft::jit {

/// The position of a run among a plan's steps. Its methods act on the step that `next` gave last.
class Cursor {
public:
  Cursor(const compiler::Plan& plan, const compiler::Brackets& brackets)
      : steps_(&plan.steps), brackets_(&brackets), is_forced_(plan.deferred_count) {}

  /// Null at the end.
  const compiler::Step* next() { return next_ != steps_->size() ? &(*steps_)[next_++] : nullptr; }
  [[nodiscard]] std::size_t position() const { return next_ - 1; }
  /// Of a bracket: the next of its construct or, for an `End`, the first.
  [[nodiscard]] const compiler::Step& partner() const {
    return (*steps_)[brackets_->partner[position()]];
  }
  /// Continues after `partner()`.
  void jump() { next_ = brackets_->partner[position()] + 1; }

  void defer(const compiler::Defer& step) {
    is_forced_[step.number] = false;
    jump();
  }

  void force(const compiler::Force& step) {
    if (is_forced_[step.number]) return;
    is_forced_[step.number] = true;
    returns_.push_back(std::exchange(next_, brackets_->deferred.at(step.number) + 1));
  }

  /// At the `End` of deferred steps.
  void return_from_force() {
    next_ = returns_.back();
    returns_.pop_back();
  }

private:
  const compiler::Steps* steps_;
  const compiler::Brackets* brackets_;
  std::size_t next_ = 0;
  std::vector<bool> is_forced_;
  std::vector<std::size_t> returns_;
};

} // namespace weft::jit
