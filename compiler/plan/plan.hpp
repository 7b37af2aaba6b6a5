// A plan: the small program that the host runs to evaluate an array program.
//
// It is one flat list of steps, in which control is bracketed: `If` … `Else` … `End`. So no pass
// and no run recurses, however deeply the program nests.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/plan/kernel.hpp"

namespace weft::compiler {

/// A check, as a message needs it.
struct Site {
  ir::Complaint complaint;
  ir::Attribution where;
};

struct BufferInfo {
  Type type;
  Value count;
  bool is_pinned = false; ///< Its readers must not be merged with its writer.
  /// A compaction fills the start of it, and decides how much room it has.
  bool is_oversized = false;
  bool is_held_by_program = false; ///< An input that no caller can give up.
  bool failure_counts = false;     ///< Even if nothing reads it.
  /// For `explain`: the operation whose elements it holds, and why they are stored.
  ir::Attribution maker = {};
  std::string_view reason = {};
};

/// An array in memory.
struct StoredArray {
  Values extents;
  std::vector<BufferId> leaves;
  Values on_host = {}; ///< The element of a rank-0 array, if the host knows it.
};

/// What a kernel computes, for `explain`.
struct Label {
  ir::Attribution root;
  std::vector<ir::Attribution> fused = {};
};

/// For a kernel that does the work of both.
Label joined_label(Label earlier, Label later);

/// Says that a kernel, if `condition` holds, reads nothing of `buffer` that an update of it has
/// changed by then. So that update may be made in the buffer's own memory.
struct Spared {
  BufferId buffer;
  Value condition;

  friend bool operator==(const Spared&, const Spared&) = default;
};

/// A kernel whose values are still the plan's. `extract_kernels` turns each into a `Launch`.
struct Stage {
  KernelBody body;
  Label label;
  /// The same work, for sizes that the body's skeleton does not suit.
  std::vector<Stage> otherwise = {};
  bool starts_update = false; ///< It only copies an array, for the next stage to update.
  std::vector<Spared> spared = {};
};

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  Values arguments;
  std::vector<BufferId> buffers;
  Label label;
  std::size_t extent_count = 0; ///< Its first arguments are its extents.
  std::size_t number = 0;       ///< Among the plan's launches, each before its `otherwise`.
  std::vector<Launch> otherwise = {};
  bool starts_update = false; ///< These two are as in its `Stage`.
  std::vector<Spared> spared = {};
};

/// Calls the user's function.
struct Foreign {
  std::uint32_t binding;
  StoredArray result;
  std::vector<StoredArray> arguments;
  ir::Attribution where;
};

struct Allocate {
  BufferId buffer;
  /// Buffers that the next launch is the last to read, and that it may overwrite as it goes.
  std::vector<BufferId> overwritable = {};
};

struct Release {
  BufferId buffer;
};

/// Throws if a condition on shapes fails.
struct Check {
  Failure failure;
};

/// Waits for the device, and sets `symbol` to the buffer's first element.
struct ReadScalar {
  BufferId buffer;
  Value symbol;
  bool decides_loop = false; ///< It is all of a loop's test, in a buffer that nothing else reads.
};

/// Gives buffers and symbols the values that others have, all at once.
struct Assign {
  template <class T>
  struct Move {
    T to;
    T from;
  };
  std::vector<Move<BufferId>> buffers;
  std::vector<Move<Value>> symbols;
};

/// Runs the steps up to its `Else`, or else those from there to its `End`.
struct If {
  Value condition;
};
struct Else {};

/// Runs the steps up to its `While`. If that holds it runs a trip, up to its `End`, and starts
/// again.
struct Repeat {
  ir::Attribution where;
};
struct While {
  Value condition;
};

/// The steps up to its `End` run at the first `Force` of it that follows, if there is one.
struct Defer {
  std::size_t number;
};
struct Force {
  std::size_t number;
};

/// If `condition` holds, shares the memory of buffers that nothing else holds, and whose old
/// elements are no longer needed. Otherwise the steps up to its `End` make copies.
struct Inherit {
  std::vector<Assign::Move<BufferId>> buffers;
  Value condition;
};

struct End {};

using Step = std::variant<Stage, Launch, Foreign, Allocate, Release, Check, ReadScalar, Assign, If,
                          Else, Repeat, While, Defer, Force, Inherit, End>;
using Steps = std::vector<Step>;

template <class... Any>
bool is(const Step& step) {
  return (std::holds_alternative<Any>(step) || ...);
}

/// Whether what the steps before it have computed may no longer hold, or not have been computed.
inline bool closes_scope(const Step& step) { return is<Else, End>(step); }
inline bool opens_scope(const Step& step) { return is<If, Else, Repeat, Defer, Inherit>(step); }

/// The positions of the brackets in a list of steps.
struct Brackets {
  explicit Brackets(const Steps& steps);

  /// For each bracket: the next of its construct or, for an `End`, the first.
  std::vector<std::size_t> partner;
  std::unordered_map<std::size_t, std::size_t> deferred; ///< Each `Defer`, by its number.

  /// The `End` of the construct that a bracket belongs to.
  [[nodiscard]] std::size_t end_of(std::size_t bracket) const {
    while (partner[bracket] > bracket) bracket = partner[bracket];
    return bracket;
  }
};

struct Plan {
  struct ScalarInput {
    std::uint32_t binding;
    Value symbol;
  };
  struct ArrayInput {
    std::uint32_t binding;
    StoredArray array;
  };

  /// In a finished plan, only what the host evaluates, in the order in which it needs it.
  Graph graph;
  std::vector<ScalarInput> scalar_inputs;
  std::vector<ArrayInput> array_inputs;
  std::vector<BufferInfo> buffers;
  std::vector<Site> sites;
  Steps steps;
  std::vector<StoredArray> results;
  std::vector<ir::Attribution> in_order; ///< Operations whose functions are not associative.
  bool is_fast_math = false;
  std::size_t deferred_count = 0;
  std::size_t kernel_count = 0; ///< Not counting any launch's `otherwise`.

  BufferId add_buffer(Type type, Value count, ir::Attribution maker = {},
                      std::string_view reason = {}) {
    buffers.push_back({.type = type, .count = count, .maker = std::move(maker), .reason = reason});
    return static_cast<BufferId>(buffers.size() - 1);
  }
};

/// Replaces each run of stages that no control or wait interrupts by what `change` makes of it. A
/// check needs no stage, so those among the run go ahead of it.
void change_runs(Plan& plan, const std::function<void(std::vector<Stage>& run)>& change);

/// `InternalError` unless the brackets match, each buffer is written before it is read, and each
/// stage binds its variables.
void verify(const Plan& plan);

/// The buffers that a step reads or updates, and those that it writes.
std::vector<BufferId> buffers_read(const Graph& graph, const Step& step);
std::vector<BufferId> buffers_written(const Step& step);

/// Whether the launch reads `input` only where it then writes `output`. No kernel writes a position
/// twice.
bool reads_in_place(const Launch& launch, BufferId input, BufferId output);

/// Calls `f` on a launch and on all its alternatives, in the order of their numbers.
template <class AnyLaunch, class F>
void for_each_alternative(AnyLaunch& launch, const F& f) {
  f(launch);
  for (AnyLaunch& other : launch.otherwise) for_each_alternative(other, f);
}

} // namespace weft::compiler
