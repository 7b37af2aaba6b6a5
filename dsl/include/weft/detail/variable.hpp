// What an `Exp`, an `Acc` or a `Shape` holds. A function is traced once, however often it runs, so
// an assignment to a variable from outside it would act once; these classes refuse that.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

/// A time on the clock that advances whenever any thread starts to trace a function.
using Tick = std::uint64_t;

/// While it lives, this thread is tracing a function of the user's.
class WEFT_API TraceScope {
public:
  /// For a function of elements. It may use an outer variable as scratch space, but may not read
  /// one and then assign to it, which would carry a value from one element to the next.
  TraceScope() noexcept;
  /// For the test and the step of `loop`, which may assign to no outer variable.
  explicit TraceScope(Origin loop) noexcept;
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

  /// `UnsupportedError` if a scope of this thread forbids assigning to such a variable.
  static void check_assignment(Tick last_write, Tick last_read);
  /// A container's assignment may replace its variables. A destructor cannot throw, so a loop that
  /// read such a variable only notes this, and `check_replacements` throws.
  static void note_destruction(Tick last_write, Tick last_read) noexcept;
  void check_replacements() const;

private:
  [[nodiscard]] bool is_loop() const { return *loop_.operation != '\0'; }

  const TraceScope* outer_;
  Tick start_;
  Origin loop_;
  mutable bool has_replaced_variable_ = false;
};

/// A C++ variable that holds nodes. Moving one copies it, so it always has a value.
template <class Nodes>
class WEFT_API HostVariable {
public:
  explicit HostVariable(Nodes&& value) noexcept;
  HostVariable(const HostVariable& other) noexcept(std::is_nothrow_copy_constructible_v<Nodes>);
  HostVariable& operator=(const HostVariable& other);
  ~HostVariable();

  [[nodiscard]] const Nodes& read() const noexcept;

private:
  Nodes value_;
  Tick last_write_;
  mutable Tick last_read_ = 0;
};

extern template class HostVariable<Expr>;
extern template class HostVariable<Exprs>;
extern template class HostVariable<ArrayExpr>;

// NOLINTNEXTLINE(readability-identifier-naming): it is a message.
struct only_a_variable_can_be_assigned_to_make_a_new_array_with_at_and_set_or_with_where;
using NotAVariable =
    only_a_variable_can_be_assigned_to_make_a_new_array_with_at_and_set_or_with_where;

} // namespace weft::detail
