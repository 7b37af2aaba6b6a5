// Decides which arrays are fused into their readers.
//
// Going from producers to consumers, each array's element gets a cost, which includes that of its
// producers. Going back, each array collects the uses that its readers make of it, where a use is a
// kernel and a way of indexing from it. A `Generate` is fused if it only moves indices, if it has
// one use that meets each element once, or if it is cheap enough to compute again; its own reads
// then inherit its uses. Anything else is stored, and starts a kernel. So is a view that is read
// repeatedly, if that saves storing all of a costly array for the part that it shows.
//
// The first costs are too high, as they include producers that end up stored. So arrays are placed
// once more if some turn out to be cheap beside those that are not.
//
// Three rules save memory. An array that is made from no stored one may be huge, so it is not
// stored for the sake of a few elements. One over pairs, which is simple arithmetic on broadcasts,
// is computed again by each of a few readers that pass over it. And where one kernel would keep
// many stored arrays alive, as a running total does, its partial results are stored instead.
#include "compiler/stage/place.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/stage/summary.hpp"
#include "dsl/src/ir/foreign.hpp"

namespace weft::compiler {
namespace {

constexpr int affordable_repeats = 24;
/// For an array over pairs. A cost counts a shared producer for each of its readers, so it is high.
constexpr int affordable_passes = 512;
/// How far a chain of views is followed, so that placing stays linear.
constexpr int deepest_view = 8;
constexpr int most_single_reads = 16;
/// A table's code is in each of its readers too, so tables of tables multiply.
constexpr int most_table_uses = 4;
constexpr int deepest_table = 3;
constexpr std::size_t most_held_arrays = 8;

// Sizes are in nodes. The overheads bound the depth of inlining and the number of buffers.
constexpr std::size_t largest_kernel = 2048;
constexpr std::size_t size_of_array = 4;
constexpr std::size_t size_of_buffer = 16;

/// Stands for whichever kernels use a read that depends on no index.
constexpr const ir::Node* any_kernel = nullptr;
/// The route at which a kernel's passes after the first begin.
constexpr int other_pass = -1;

struct Use {
  const ir::Node* kernel;
  int route; ///< Equal for uses that lowering merges.
  bool is_once;
  bool is_plain = true; ///< No index is shifted or scaled on the way.

  friend auto operator<=>(const Use&, const Use&) = default;
};

/// An array's summary, with its producers' costs added, and what its readers do with it.
struct Candidate : Summary {
  int own_cost = cost;
  bool is_virtual = true;        ///< It passes over no stored array.
  bool is_over_pairs = is_light; ///< It reads only broadcasts, and others like it.
  int readings_of_it = 0;
  int lookups = 0; ///< The readings that take a few elements, if their readers are small.
  const ir::Node* looked_up_by = nullptr; ///< A `Generate` that changes in the same loops.
  int table_depth = 0;                    ///< How many tables its kernel is inlined through.
  std::set<Use> uses = {};
  std::ptrdiff_t use_count = 0; ///< Before it became a kernel, with a use of its own.
  /// The temporaries that its element reads, if it is not stored. It stops growing past the limit.
  std::set<const ir::Node*> held = {};
};

class Placer {
public:
  Placer(const ir::Program& program, detail::DeviceKind device) : program_(program) {
    for (const ir::ArrayExpr& result : program.results()) placed_[result.get()] = Placement::Result;
    for (const ir::Node* node : program.nodes()) {
      if (node->as<ir::Foreign>() != nullptr) place_foreign(*node, device);
      if (const auto* repeat = node->as<ir::Repeat>()) {
        for (const ir::ArrayExpr& state : repeat->state) loop_of_[state.get()] = node;
      } else if (node->as<ir::Branch>() == nullptr) {
        continue;
      }
      ir::for_each_operand(*node, [&](const ir::Node& operand) {
        if (operand.is_array()) placed_.try_emplace(&operand, Placement::PassedOn);
      });
    }
  }

  Placements place() && {
    std::vector<const ir::Node*> arrays;
    for (const ir::Node* node : program_.nodes()) {
      if (node->is_nested) continue;
      if (node->is_array()) {
        add_candidate(*node);
        arrays.push_back(node);
      } else if (const auto* read = node->as<ir::Read>()) {
        add_scalar_use(*read->array, 0);
      } else if (node->as<ir::Loop>() != nullptr) {
        for (const ir::Node* source : arrays_read_by(*node)) add_scalar_use(*source, other_pass);
      }
    }
    auto given = placed_;
    auto unplaced = candidates_;
    for (auto array = arrays.rbegin(); array != arrays.rend(); ++array) place(**array);
    if (lower_costs(arrays, given, unplaced)) {
      placed_ = std::move(given);
      candidates_ = std::move(unplaced);
      tables_.clear();
      kernel_sizes_.clear();
      for (auto array = arrays.rbegin(); array != arrays.rend(); ++array) place(**array);
    }
    for (const ir::Node* array : arrays) find_held(*array);
    for (const ir::Node* array : arrays)
      if (candidates_[array].held.size() > most_held_arrays) store_partial_results(*array);
    return {std::move(placed_), std::move(tables_)};
  }

private:
  using Candidates = std::unordered_map<const ir::Node*, Candidate>;

  static bool is_cheap(int cost, std::ptrdiff_t uses) {
    return cost <= cheap_element && cost * (uses - 1) <= affordable_repeats;
  }

  /// Adds to `given` the arrays that are too costly even if their producers are stored, and takes
  /// those out of their readers' costs. Returns whether any other array was stored for its cost.
  bool lower_costs(const std::vector<const ir::Node*>& arrays, decltype(Placements::of)& given,
                   Candidates& unplaced) const {
    bool has_cheap_one = false;
    for (const ir::Node* array : arrays) {
      Candidate& candidate = unplaced.at(array);
      candidate.cost = candidate.own_cost;
      for (const Reading& each : candidate.readings) {
        const int more = given.contains(each.source) ? 1 : unplaced.at(each.source).cost;
        candidate.cost = std::min(unbounded_cost, candidate.cost + more);
      }
      if (placed_.at(array) != Placement::ReadRepeatedly) continue;
      if (is_cheap(candidate.cost, candidates_.at(array).use_count)) {
        has_cheap_one = true;
      } else {
        given[array] = Placement::ReadRepeatedly;
      }
    }
    return has_cheap_one;
  }

  void place_foreign(const ir::Node& array, detail::DeviceKind device) {
    const auto& foreign = std::get<ir::Foreign>(array.form);
    if (foreign.functions->one_for(device) == nullptr) {
      placed_.try_emplace(foreign.fallback.get(), Placement::Fallback);
      return;
    }
    placed_[&array] = Placement::ForeignCall;
    for (const ir::ArrayExpr& argument : foreign.arguments)
      placed_.try_emplace(argument.get(), Placement::ForeignArgument);
  }

  void add_scalar_use(const ir::Node& array, int route) {
    Candidate& source = candidates_[&array];
    source.uses.insert({any_kernel, route, false});
    ++source.readings_of_it;
    ++source.lookups;
  }

  void add_candidate(const ir::Node& array) {
    const auto* generate = array.as<ir::Generate>();
    if (generate == nullptr) placed_.try_emplace(&array, Placement::Primitive);
    if (generate != nullptr && generate->must_store) placed_[&array] = Placement::Requested;

    Candidate& candidate = candidates_[&array] = {summarise(array, analysis_)};
    candidate.size += size_of_array;
    const ir::Node* last_source = nullptr;
    for (const Reading& each : candidate.readings) {
      Candidate& source = candidates_[each.source];
      const bool is_stored = placed_.contains(each.source);
      ++source.readings_of_it;
      source.lookups += each.is_lookup ? 1 : 0;
      if (each.is_lookup && generate != nullptr && is_in_same_loops(*each.source, array))
        source.looked_up_by = &array;
      candidate.cost = std::min(unbounded_cost, candidate.cost + (is_stored ? 1 : source.cost));
      candidate.is_virtual &= !each.is_once || (!is_stored && source.is_virtual);
      candidate.is_over_pairs &=
          each.is_broadcast || (each.is_plain && !is_stored && source.is_over_pairs);
      if (is_stored && std::exchange(last_source, each.source) != each.source)
        candidate.size += size_of_buffer;
    }
  }

  /// Whether both change in the same loops. Otherwise a fused source is recomputed on each trip.
  [[nodiscard]] bool is_in_same_loops(const ir::Node& source, const ir::Node& reader) const {
    const auto loops_around = [&](const ir::Node& array) {
      std::set<const ir::Node*> loops;
      for (const ir::Node* variable : array.free)
        if (const auto loop = loop_of_.find(variable); loop != loop_of_.end())
          loops.insert(loop->second);
      return loops.size();
    };
    return loops_around(source) == loops_around(reader);
  }

  [[nodiscard]] bool is_once(const Reading& reading, const ir::Node& reader) const {
    return reading.is_once && is_in_same_loops(*reading.source, reader);
  }

  /// Whether a view leads to an array that nothing else reads, and that could be fused into it.
  [[nodiscard]] bool has_own_source(const ir::Node& view) {
    const ir::Node* reader = &view;
    for (int depth = 0; candidates_[reader].is_view && depth != deepest_view; ++depth) {
      const Reading& reading = *candidates_[reader].readings.begin();
      if (!is_once(reading, *reader) || candidates_[reading.source].readings_of_it != 1 ||
          placed_.contains(reading.source))
        return false;
      reader = reading.source;
    }
    return !candidates_[reader].is_view;
  }

  static const ir::Node* only_reader_of(const Candidate& table) {
    return table.readings_of_it == 1 ? table.looked_up_by : nullptr;
  }

  /// With no one reader to compare it with, it may be computed more often than it has elements, so
  /// an element must have no loop.
  static bool can_be_table(const Candidate& candidate) {
    return candidate.lookups == candidate.readings_of_it && candidate.table_depth < deepest_table &&
           std::ssize(candidate.uses) <= most_table_uses &&
           (only_reader_of(candidate) != nullptr || candidate.cost < unbounded_cost);
  }

  [[nodiscard]] Placement choose(const ir::Node& array, const Candidate& candidate) {
    const auto count = std::ssize(candidate.uses);
    const bool may_be_huge = candidate.is_virtual && array.signature.rank > 0;
    const bool is_computed_once = count == 1 && candidate.uses.begin()->is_once;
    const bool is_read_singly =
        may_be_huge && count == 1 && candidate.uses.begin()->kernel == any_kernel &&
        candidate.uses.begin()->route == 0 && candidate.readings_of_it <= most_single_reads;
    const bool is_passed_over =
        candidate.is_over_pairs && array.signature.rank > 1 &&
        std::ranges::all_of(candidate.uses,
                            [](const Use& use) { return use.is_once && use.is_plain; }) &&
        candidate.cost * (count - 1) <= affordable_passes;
    if (!is_computed_once && !is_read_singly && !is_passed_over &&
        !is_cheap(candidate.cost, count) && (!candidate.is_view || has_own_source(array)))
      return may_be_huge && can_be_table(candidate) ? Placement::IfSmaller
                                                    : Placement::ReadRepeatedly;

    std::map<const ir::Node*, std::size_t> growth;
    for (const Use& use : candidate.uses) growth[use.kernel] += candidate.size;
    for (const auto& [kernel, size] : growth) {
      if (kernel_sizes_[kernel] + size <= largest_kernel) continue;
      if (kernel == any_kernel) kernel_sizes_[any_kernel] = 0;
      return Placement::KernelFull;
    }
    for (const auto& [kernel, size] : growth) kernel_sizes_[kernel] += size;
    return Placement::Fused;
  }

  void place(const ir::Node& array) {
    Candidate& candidate = candidates_[&array];
    candidate.use_count = std::ssize(candidate.uses);
    if (!placed_.contains(&array)) placed_[&array] = choose(array, candidate);
    if (placed_[&array] == Placement::IfSmaller) {
      const ir::Node* reader = only_reader_of(candidate);
      tables_[reader != nullptr ? reader : &array].push_back(&array);
      ++candidate.table_depth;
    } else if (placed_[&array] != Placement::Fused) {
      candidate.table_depth = 0;
    }
    if (placed_[&array] != Placement::Fused) {
      candidate.uses = {{&array, 0, true}};
      kernel_sizes_[&array] = candidate.size;
    }
    for (const Reading& each : candidate.readings) {
      const bool is_read_once = is_once(each, array);
      int& depth = candidates_[each.source].table_depth;
      depth = std::max(depth, candidate.table_depth);
      for (const Use& use : candidate.uses)
        candidates_[each.source].uses.insert({use.kernel, route_through(use.route, each),
                                              use.is_once && is_read_once,
                                              use.is_plain && each.is_plain});
    }
  }

  int route_through(int route, const Reading& reading) {
    if (!reading.is_in_first_pass) route = other_pass;
    if (reading.index.empty() && !reading.is_checked) return route;
    const auto next = static_cast<int>(routes_.size()) + 1;
    return routes_.try_emplace({route, reading.index}, next).first->second;
  }

  /// Whether the reader takes the source element for element, and could as well be computing it.
  [[nodiscard]] bool continues(const Reading& reading) const {
    const Placement placement = placed_.at(reading.source);
    return reading.index.empty() &&
           (placement == Placement::Fused || placement == Placement::KernelFull);
  }

  void find_held(const ir::Node& array) {
    Candidate& candidate = candidates_[&array];
    const auto hold = [&](const ir::Node* source) {
      if (candidate.held.size() <= most_held_arrays) candidate.held.insert(source);
    };
    for (const Reading& each : candidate.readings) {
      const Placement placement = placed_.at(each.source);
      const bool is_temporary = placement != Placement::Result &&
                                each.source->as<ir::Input>() == nullptr &&
                                each.source->as<ir::Parameter>() == nullptr;
      if (array.signature.rank == 0 || each.source->signature.rank < array.signature.rank) continue;
      if (continues(each)) {
        std::ranges::for_each(candidates_[each.source].held, hold);
      } else if (placement != Placement::Fused && is_temporary) {
        hold(each.source);
      }
    }
  }

  void store_partial_results(const ir::Node& array) {
    for (std::vector<const ir::Node*> pending{&array}; !pending.empty();) {
      const Candidate& reader = candidates_[pending.back()];
      pending.pop_back();
      for (const Reading& each : reader.readings) {
        if (!continues(each) || candidates_[each.source].held.size() < 2) continue;
        placed_[each.source] = Placement::FreesOperands;
        pending.push_back(each.source);
      }
    }
  }

  const ir::Program& program_;
  ir::ReadAnalysis analysis_;
  decltype(Placements::of) placed_;
  decltype(Placements::tables) tables_;
  std::unordered_map<const ir::Node*, const ir::Node*> loop_of_; ///< From a state to its `Repeat`.
  Candidates candidates_;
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
    case Placement::IfSmaller: return "it is costly, and not huge beside its readers";
    case Placement::FreesOperands: return "that frees what it is made from";
    case Placement::ForeignCall: return "a foreign function writes it";
    case Placement::ForeignArgument: return "a foreign function reads it";
    case Placement::Fallback: return "it stands in for a foreign function";
    case Placement::KernelFull: break;
  }
  return "its reader's kernel is full";
}

Placements place_arrays(const ir::Program& program, detail::DeviceKind device) {
  return Placer(program, device).place();
}

} // namespace weft::compiler
