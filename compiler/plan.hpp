// A plan: the small program that the host runs to evaluate an array program.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/kernel.hpp"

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
  /// It has room for the worst case, so a prefix of it need not be copied.
  bool is_oversized = false;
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

/// A kernel whose values are still the plan's. `extract_kernels` turns each into a `Launch`.
struct Stage {
  KernelBody body;
  Label label;
  /// The same work, for sizes that the body's skeleton does not suit.
  std::vector<Stage> otherwise = {};
};

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  Values arguments;
  std::vector<BufferId> buffers;
  Label label;
  std::size_t number = 0; ///< Among the plan's launches, each before its `otherwise`.
  std::vector<Launch> otherwise = {};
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
  std::vector<BufferId> spent = {};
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

struct Branch;
struct Repeat;
struct Inherit;
using Step = std::variant<Stage, Launch, Foreign, Allocate, Release, Check, ReadScalar, Assign,
                          Branch, Repeat, Inherit>;
using Steps = std::vector<Step>;

struct Branch {
  Value condition;
  Steps if_true;
  Steps if_false;
};

/// Runs `test`, and then, while `condition` holds, `trip` and `test` again. `first_trip` runs just
/// before the first `trip`.
struct Repeat {
  Steps test;
  Value condition{};
  Steps first_trip;
  Steps trip;
  ir::Attribution where;
};

/// Takes over buffers that nothing else holds, and that are about to be released. If something
/// does hold one, `copy` makes copies instead.
struct Inherit {
  std::vector<Assign::Move<BufferId>> buffers;
  Steps copy;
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
  std::size_t kernel_count = 0; ///< Not counting any launch's `otherwise`.
};

/// The lists of steps directly inside a step, in order. `S` is `Step` or `const Step`.
template <class S>
auto blocks_in(S& step) {
  using Blocks = std::vector<std::conditional_t<std::is_const_v<S>, const Steps*, Steps*>>;
  if (auto* branch = std::get_if<Branch>(&step)) return Blocks{&branch->if_true, &branch->if_false};
  if (auto* repeat = std::get_if<Repeat>(&step))
    return Blocks{&repeat->test, &repeat->first_trip, &repeat->trip};
  if (auto* inherit = std::get_if<Inherit>(&step)) return Blocks{&inherit->copy};
  return Blocks{};
}

/// Calls `f` on each step, and then on those inside it.
template <class StepList, class F>
void for_each_step(StepList& steps, F&& f) {
  for (auto& step : steps) {
    f(step);
    for (auto* block : blocks_in(step)) for_each_step(*block, f);
  }
}

/// The buffers that a step reads or updates, and those that it writes; not those of inner steps.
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
