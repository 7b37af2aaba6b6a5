// A plan: the small program that the host runs to evaluate an array program.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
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
};

/// An array in memory.
struct StoredArray {
  Values extents;
  std::vector<BufferId> leaves;
};

/// What a kernel computes, for `explain`.
struct Label {
  ir::Attribution root;
  std::vector<ir::Attribution> fused = {};
  std::string reason = {};
};

/// A kernel whose values are still the plan's. `extract_kernels` turns each into a `Launch`.
struct Stage {
  KernelBody body;
  Label label;
};

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  Values arguments;
  std::vector<BufferId> buffers;
  Label label;
  std::size_t number = 0; ///< Among the plan's launches.
};

struct Allocate {
  BufferId buffer;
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

using Step = std::variant<Stage, Launch, Allocate, Release, Check, ReadScalar>;
using Steps = std::vector<Step>;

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
  std::size_t launch_count = 0;
};

/// The buffers that a step reads or updates, and those that it writes.
std::vector<BufferId> buffers_read(const Graph& graph, const Step& step);
std::vector<BufferId> buffers_written(const Step& step);

} // namespace weft::compiler
