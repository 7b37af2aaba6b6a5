// Decides which arrays are fused into their readers.
//
// Going from producers to consumers, each array's element gets a cost, which includes that of its
// producers. Going back, each array collects the accesses that its readers make, where an access
// is a kernel and a way of indexing from it. A `Generate` is fused if it only moves indices, if it
// has one access that meets each element once, or if it is cheap enough to compute again; its own
// reads then inherit its accesses. Anything else is stored, and starts a kernel. So is a view that
// is read repeatedly, if that saves storing all of a costly array for the part that it shows.
#include "compiler/fusion.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "dsl/src/foreign.hpp"

namespace weft::compiler {
namespace {

using ir::Op;

// Costs are in simple operations.
constexpr int cheap_element = 12;
constexpr int affordable_repeats = 24;
constexpr int unbounded_cost = 1000;
/// How far a chain of views is followed, so that placing stays linear.
constexpr int deepest_view = 8;

// Sizes are in nodes. The overheads bound the depth of inlining and the number of buffers.
constexpr std::size_t largest_kernel = 2048;
constexpr std::size_t size_of_array = 4;
constexpr std::size_t size_of_buffer = 16;

int cost_of(const ir::Node& node) {
  if (node.as<ir::Loop>() != nullptr || node.as<ir::Fold>() != nullptr) return unbounded_cost;
  const auto* apply = node.as<ir::Apply>();
  if (apply == nullptr) return 0;
  if (ir::is_library_call(apply->op)) return 2 * cheap_element;
  return apply->op == Op::Div || apply->op == Op::Rem || apply->op == Op::Sqrt ? 4 : 1;
}

/// Adds the variables that can be told from the value of `index`, looking a few nodes deep.
void add_recoverable(const ir::Node& index, std::set<const ir::Node*>& variables, int depth = 8) {
  if (depth == 0 || !index.is_nested) return;
  const auto follow = [&](const ir::Expr& part) { add_recoverable(*part, variables, depth - 1); };
  if (index.as<ir::Variable>() != nullptr) variables.insert(&index);
  if (const auto* require = index.as<ir::Require>()) follow(require->value);
  if (const auto* ravel = index.as<ir::Ravel>()) std::ranges::for_each(ravel->index, follow);
  if (const auto* unravel = index.as<ir::Unravel>()) follow(unravel->position);
  if (const auto* apply = index.as<ir::Apply>()) {
    const bool is_linear = apply->op == Op::Add || apply->op == Op::Sub || apply->op == Op::Mul;
    if (is_linear && std::ranges::count(apply->operands, true, &ir::Node::is_nested) == 1)
      std::ranges::for_each(apply->operands, follow);
  }
}

std::vector<const ir::Node*> nodes_of(const std::same_as<ir::Exprs> auto&... lists) {
  std::vector<const ir::Node*> nodes;
  for (const ir::Exprs* list : {&lists...})
    for (const ir::Expr& expr : *list) nodes.push_back(expr.get());
  return nodes;
}

/// A scalar function that one of an array's kernels calls for each index of a space.
struct Pass {
  const ir::Space* space;
  std::vector<const ir::Node*> roots;
  bool is_repeated = false;
};

/// The first pass of a fused array is the one that its readers inline.
std::vector<Pass> passes_of(const ir::Node& array) {
  std::vector<const ir::Node*> operands;
  ir::for_each_operand(array, [&](const ir::Node& operand) { operands.push_back(&operand); });
  using Passes = std::vector<Pass>;
  return std::visit(
      ir::Overloaded{
          [&](const ir::Generate& x) { return Passes{{&x.space, operands}}; },
          [&](const ir::Fold& x) { return Passes{{&x.space, operands}}; },
          [&](const ir::FoldSegments& x) {
            return Passes{{&x.space, nodes_of(x.element, x.combine.result)},
                          {&x.segments, nodes_of(ir::Exprs{x.first, x.limit}), true}};
          },
          [&](const ir::Spread& x) { return Passes{{&x.space, operands}}; },
          [&](const ir::Compact& x) { return Passes{{&x.space, operands}}; },
          [&](const ir::Distribute& x) { return Passes{{&x.space, operands, true}}; },
          [&](const ir::Permute& x) {
            return Passes{
                {&x.space, nodes_of(x.element, ir::Exprs{x.keep}, x.target, x.combine.result)},
                {&x.defaults.space, nodes_of(x.defaults.element)}};
          },
          [&](const ir::Scan& x) {
            Passes passes{{&x.space, nodes_of(x.element, x.combine.result)}};
            for (const ir::Scan::Output& out : x.outputs)
              passes.push_back({&x.space, nodes_of(out.element, ir::Exprs{out.keep, out.target})});
            return passes;
          },
          [](const auto&) { return Passes{}; },
      },
      array.form);
}

/// The nodes under `roots` that depend on an index or another variable.
std::vector<const ir::Node*> body_of(const std::vector<const ir::Node*>& roots) {
  std::vector<const ir::Node*> body;
  std::unordered_set<const ir::Node*> seen;
  const auto reach = [&](const ir::Node& node) {
    if (node.is_nested && seen.insert(&node).second) body.push_back(&node);
  };
  for (const ir::Node* root : roots) reach(*root);
  for (std::size_t next = 0; next < body.size();) ir::for_each_operand(*body[next++], reach);
  return body;
}

/// One array's reads of another at one index.
struct Reading {
  const ir::Node* source;
  std::vector<const ir::Node*> index; ///< Empty for the reader's own index.
  bool is_checked;
  bool is_once;
  bool is_in_first_pass;

  friend auto operator<=>(const Reading&, const Reading&) = default;
};

/// Stands for whichever kernels use a read that depends on no index.
constexpr const ir::Node* any_kernel = nullptr;

/// The route at which a kernel's passes after the first begin.
constexpr int other_pass = -1;

struct Access {
  const ir::Node* kernel;
  int route; ///< Equal for accesses that lowering merges.
  bool is_once;

  friend auto operator<=>(const Access&, const Access&) = default;
};

struct Summary {
  std::set<Reading> readings;
  std::size_t size = size_of_array;
  int cost = 0;
  bool is_view = false;
  int readings_of_it = 0;
  std::set<Access> accesses;
};

class Placer {
public:
  Placer(const ir::Program& program, bool is_on_device) : program_(program) {
    for (const ir::ArrayExpr& result : program.results())
      placements_[result.get()] = Placement::Result;
    for (const ir::Node* node : program.nodes()) {
      if (node->as<ir::Foreign>() != nullptr) place_foreign(*node, is_on_device);
      if (const auto* repeat = node->as<ir::Repeat>()) {
        for (const ir::ArrayExpr& state : repeat->state) loop_of_[state.get()] = node;
      } else if (node->as<ir::Branch>() == nullptr) {
        continue;
      }
      ir::for_each_operand(*node, [&](const ir::Node& operand) {
        if (operand.is_array()) placements_.try_emplace(&operand, Placement::PassedOn);
      });
    }
  }

  Placements place() && {
    std::vector<const ir::Node*> arrays;
    for (const ir::Node* node : program_.nodes()) {
      if (node->is_nested) continue;
      if (node->is_array()) {
        summarise(*node);
        arrays.push_back(node);
      } else if (const auto* read = node->as<ir::Read>()) {
        Summary& source = summaries_[read->array.get()];
        source.accesses.insert({any_kernel, 0, false});
        ++source.readings_of_it;
      }
    }
    for (auto array = arrays.rbegin(); array != arrays.rend(); ++array) place(**array);
    return std::move(placements_);
  }

private:
  void place_foreign(const ir::Node& array, bool is_on_device) {
    const auto& foreign = std::get<ir::Foreign>(array.form);
    if (!foreign.functions->has_one_for(is_on_device)) {
      placements_.try_emplace(foreign.fallback.get(), Placement::Fallback);
      return;
    }
    placements_[&array] = Placement::ForeignCall;
    for (const ir::ArrayExpr& argument : foreign.arguments)
      placements_.try_emplace(argument.get(), Placement::ForeignArgument);
  }

  void summarise(const ir::Node& array) {
    Summary& summary = summaries_[&array];
    const auto* generate = array.as<ir::Generate>();
    if (generate == nullptr) placements_.try_emplace(&array, Placement::Primitive);
    if (generate != nullptr && generate->must_store) placements_[&array] = Placement::Requested;

    bool is_light = true;
    const std::vector<Pass> passes = passes_of(array);
    for (const Pass& pass : passes) {
      for (const ir::Node* node : body_of(pass.roots)) {
        summary.size += 1;
        summary.cost = std::min(unbounded_cost, summary.cost + cost_of(*node));
        is_light &= cost_of(*node) <= cheap_element;
        const auto* read = node->as<ir::Read>();
        if (read != nullptr && !read->array->is_nested)
          summary.readings.insert(reading(array, pass, &pass == passes.data(), *read));
      }
    }

    const ir::Node* last_source = nullptr;
    for (const Reading& each : summary.readings) {
      const bool is_stored = placements_.contains(each.source);
      ++summaries_[each.source].readings_of_it;
      summary.cost =
          std::min(unbounded_cost, summary.cost + (is_stored ? 1 : summaries_[each.source].cost));
      if (is_stored && std::exchange(last_source, each.source) != each.source)
        summary.size += size_of_buffer;
    }
    if (generate == nullptr) return;
    // Work that depends on no index is repeated too, unless it is an array's only element.
    if (generate->space.index.empty() && has_costly_constant(generate->element))
      summary.cost = unbounded_cost;
    summary.is_view = is_light && summary.readings.size() == 1 && only_reads(generate->element);
  }

  static bool only_reads(const ir::Exprs& element) {
    return std::ranges::all_of(element,
                               [](const ir::Expr& e) { return e->as<ir::Read>() != nullptr; });
  }

  static bool has_costly_constant(const ir::Exprs& element) {
    std::vector<const ir::Node*> pending = nodes_of(element);
    int cost = 0;
    while (!pending.empty() && cost <= cheap_element) {
      const ir::Node& node = *pending.back();
      pending.pop_back();
      cost += cost_of(node);
      if (node.as<ir::Read>() == nullptr && node.as<ir::ExtentOf>() == nullptr)
        ir::for_each_operand(node, [&](const ir::Node& operand) { pending.push_back(&operand); });
    }
    return cost > cheap_element;
  }

  [[nodiscard]] std::ptrdiff_t loops_around(const ir::Node& array) const {
    std::set<const ir::Node*> loops;
    for (const ir::Node* variable : array.free)
      if (const auto loop = loop_of_.find(variable); loop != loop_of_.end())
        loops.insert(loop->second);
    return std::ssize(loops);
  }

  [[nodiscard]] Reading reading(const ir::Node& reader, const Pass& pass, bool is_first,
                                const ir::Read& read) const {
    const std::vector<const ir::Node*> own = nodes_of(pass.space->index);
    std::set<const ir::Node*> recoverable;
    for (const ir::Expr& index : read.index) add_recoverable(*index, recoverable);
    // A source that a loop's state does not change would be computed again on each trip.
    const bool is_once = !pass.is_repeated && recoverable == std::set(own.begin(), own.end()) &&
                         loops_around(*read.array) == loops_around(reader);
    Reading result{read.array.get(), nodes_of(read.index), read.is_checked, is_once, is_first};
    if (result.index == own) result.index.clear();
    return result;
  }

  /// Whether a view leads to an array that nothing else reads, and that could be fused into it.
  [[nodiscard]] bool has_own_source(const Summary& view) {
    const Summary* reader = &view;
    for (int depth = 0; reader->is_view && depth != deepest_view; ++depth) {
      const Reading& reading = *reader->readings.begin();
      reader = &summaries_[reading.source];
      if (!reading.is_once || reader->readings_of_it != 1 || placements_.contains(reading.source))
        return false;
    }
    return !reader->is_view;
  }

  [[nodiscard]] Placement choose(const Summary& summary) {
    const auto count = std::ssize(summary.accesses);
    const bool is_computed_once = count == 1 && summary.accesses.begin()->is_once;
    const bool is_cheap =
        summary.cost <= cheap_element && summary.cost * (count - 1) <= affordable_repeats;
    if (!is_computed_once && !is_cheap && (!summary.is_view || has_own_source(summary)))
      return Placement::ReadRepeatedly;
    std::map<const ir::Node*, std::size_t> growth;
    for (const Access& access : summary.accesses) growth[access.kernel] += summary.size;
    for (const auto& [kernel, size] : growth) {
      if (kernel_sizes_[kernel] + size <= largest_kernel) continue;
      if (kernel == any_kernel) kernel_sizes_[any_kernel] = 0;
      return Placement::KernelFull;
    }
    for (const auto& [kernel, size] : growth) kernel_sizes_[kernel] += size;
    return Placement::Fused;
  }

  void place(const ir::Node& array) {
    Summary& summary = summaries_[&array];
    if (!placements_.contains(&array)) placements_[&array] = choose(summary);
    if (placements_[&array] != Placement::Fused) {
      summary.accesses = {{&array, 0, true}};
      kernel_sizes_[&array] = summary.size;
    }
    for (const Reading& each : summary.readings) {
      for (const Access& access : summary.accesses) {
        summaries_[each.source].accesses.insert(
            {access.kernel, route_through(access.route, each), access.is_once && each.is_once});
      }
    }
  }

  int route_through(int route, const Reading& reading) {
    if (!reading.is_in_first_pass) route = other_pass;
    if (reading.index.empty() && !reading.is_checked) return route;
    const auto next = static_cast<int>(routes_.size()) + 1;
    return routes_.try_emplace({route, reading.index}, next).first->second;
  }

  const ir::Program& program_;
  Placements placements_;
  std::unordered_map<const ir::Node*, const ir::Node*> loop_of_; ///< From a state to its `Repeat`.
  std::unordered_map<const ir::Node*, Summary> summaries_;
  std::unordered_map<const ir::Node*, std::size_t> kernel_sizes_;
  std::map<std::pair<int, std::vector<const ir::Node*>>, int> routes_;
};

} // namespace

std::string_view reason_for(Placement placement) {
  switch (placement) {
    case Placement::Fused: return "fused";
    case Placement::Result: return "it is a result";
    case Placement::Requested: return "compute asks for it";
    case Placement::PassedOn: return "acond or a loop passes it on";
    case Placement::Primitive: return "its elements cannot be computed one at a time";
    case Placement::ReadRepeatedly: return "it is costly and read more than once";
    case Placement::ForeignCall: return "a foreign function writes it";
    case Placement::ForeignArgument: return "a foreign function reads it";
    case Placement::Fallback: return "it stands in for a foreign function";
    case Placement::KernelFull: break;
  }
  return "its reader's kernel is full";
}

Placements place_arrays(const ir::Program& program, bool is_on_device) {
  return Placer(program, is_on_device).place();
}

} // namespace weft::compiler
