// The parallel skeletons, each with the dimensions and functions that fill it in.
//
// As with the IR's forms, a skeleton's members are all that there is to say of it: skeletons.cpp
// derives its walks and its fingerprint from their types.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/graph/accesses.hpp"
#include "compiler/graph/function.hpp"
#include "dsl/src/ir/algebra.hpp"
#include "dsl/src/ir/key.hpp"

namespace weft::compiler {

// A skeleton's extents by name: as numbers for a launch, or as registers in its code. They are in
// the order of its `Dimension`s and `Extent`s.

template <class T>
struct LineExtents {
  T size;
};

template <class T>
struct RowExtents {
  T rows;
  T length;
  /// The rows' last extent, if they lie side by side in memory.
  T width = {};
};

template <class T>
struct RecurExtents {
  T rows;
  T length;
  T width; ///< How many rows lie side by side in memory.
};

template <class T>
struct SegmentExtents {
  T segments;
  T size;
};

template <class T>
struct BinExtents {
  T size;
  T bins;
};

template <class T>
struct TileExtents {
  T rows;
  T columns;
  T planes;
};

template <class T>
struct ProductExtents {
  T rows;
  T columns;
  T planes;
  T terms;
};

template <class T>
struct SortExtents {
  T size;
  T length; ///< Of a row.
};

/// An extent that no index runs over.
struct Extent {
  Value value;
};

/// Buffers that the skeleton itself writes, one for each leaf.
struct Targets : std::vector<BufferId> {
  Targets(std::vector<BufferId> buffers = {}) : vector(std::move(buffers)) {}
};

struct Combine {
  Function function; ///< From the left operand's leaves, then the right's, to the result's.
  ir::Algebra algebra;
};

/// The combination of one leaf by a monoid.
Combine combine_by(Graph& graph, Op op, Type type);

enum class Skeleton : std::uint8_t {
  Map,
  Tiles,
  Fold,
  RowPasses,
  FoldSegments,
  Scan,
  Recur,
  Permute,
  Compact,
  Sort,
  Fourier,
  Contraction
};

/// Calls `element` at each position, for its stores.
struct Map {
  static constexpr Skeleton skeleton = Skeleton::Map;
  static constexpr std::string_view name = "map";
  using Sizes = LineExtents<std::int64_t>;
  Dimension positions;
  Function element = {};
  /// Buffers of which it changes only some elements. It reads them only where it then stores.
  Targets updated = {};
};

/// A map that reads something down its columns.
struct Tiles {
  static constexpr Skeleton skeleton = Skeleton::Tiles;
  static constexpr std::string_view name = "map in tiles";
  using Sizes = TileExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  Dimension planes;
  Function element = {};
};

/// For each row, combines `element` over the columns, in order, and passes the total to `finish`,
/// which ignores it if the row is empty.
struct Fold {
  static constexpr Skeleton skeleton = Skeleton::Fold;
  static constexpr std::string_view name = "fold";
  using Sizes = RowExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  std::optional<Extent> width = {};
  Function element = {};
  Combine combine = {};
  Function finish = {};
  bool is_innermost = true; ///< A row's elements are neighbours in memory.
  int rows_at_once = 1;     ///< How many rows the element holds side by side.
};

/// A fold along a row or, if it combines nothing, a map over it.
struct RowPass {
  Function element = {};
  Combine combine = {};
  Function finish = {};

  [[nodiscard]] bool is_fold() const { return !combine.function.results.empty(); }
};

/// For each row, runs the passes in turn. Each may read what earlier ones stored for the same row.
struct RowPasses {
  static constexpr Skeleton skeleton = Skeleton::RowPasses;
  static constexpr std::string_view name = "several passes a row";
  using Sizes = RowExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  std::vector<RowPass> passes = {};
};

/// For each segment, combines `element` over the positions that `bounds` gives as (first, limit),
/// in order. `finish` gets whether there were any, and the total.
struct FoldSegments {
  static constexpr Skeleton skeleton = Skeleton::FoldSegments;
  static constexpr std::string_view name = "segmented fold";
  using Sizes = SegmentExtents<std::int64_t>;
  Dimension segments;
  Dimension positions;
  Function element = {};
  Combine combine = {};
  Function finish = {};
  Function bounds = {};
};

/// At each position, passes to `finish` the combination, in order, of `element` up to and including
/// that position.
struct Scan {
  static constexpr Skeleton skeleton = Skeleton::Scan;
  static constexpr std::string_view name = "scan";
  using Sizes = LineExtents<std::int64_t>;
  Dimension positions;
  Function element = {};
  Combine combine = {};
  Function finish = {};
};

/// Takes a state from `start` through a row's columns in order, and passes the last to `finish`.
/// `step` gets the state and the results of `element`, and gives the next state and then the
/// parameters of `output`. Only `element` and `output` depend on the column.
struct RecurPass {
  Function element = {};
  Function start = {};
  Function step = {};
  Function output = {};
  Function finish = {};
  bool is_backward = false;
};

/// Takes each row through one pass, or two. The first's step then gives `handed_on` more values,
/// which are the last parameters of the second's at the same column.
struct Recur {
  static constexpr Skeleton skeleton = Skeleton::Recur;
  static constexpr std::string_view name = "recurrence";
  using Sizes = RecurExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  Extent width;
  std::vector<RecurPass> passes = {};
  int handed_on = 0;

  [[nodiscard]] Values handed_values() const {
    const Values& results = passes.front().step.results;
    return {results.end() - handed_on, results.end()};
  }
};

/// Where `element` is kept, targets[target] = combine(results, targets[target]). Among monoids, an
/// `F64` sum may have a target of `F32`, which is to be rounded only a bounded number of times.
struct Permute {
  static constexpr Skeleton skeleton = Skeleton::Permute;
  static constexpr std::string_view name = "permute";
  using Sizes = BinExtents<std::int64_t>;
  Dimension positions;
  Extent bins;
  Function element = {};
  Combine combine = {};
  Targets targets = {};
  bool has_unique_targets = false; ///< No two of the elements that are kept collide.
  bool is_one_by_one = false;      ///< `combine` must not get two partial results.
};

/// `targets` get the results of `element` that are kept, in order, as far as the launch has room
/// for them. `count` gets their number in any case.
struct Compact {
  static constexpr Skeleton skeleton = Skeleton::Compact;
  static constexpr std::string_view name = "compact";
  using Sizes = LineExtents<std::int64_t>;
  Dimension positions;
  Function element = {};
  Combine combine = {}; ///< Adds counts.
  Targets targets = {};
  Targets count = {};
};

/// `targets` get the results of `element`, with each row sorted as by `ir::Sort`.
struct Sort {
  static constexpr Skeleton skeleton = Skeleton::Sort;
  static constexpr std::string_view name = "sort";
  using Sizes = SortExtents<std::int64_t>;
  Dimension positions;
  Extent length;
  Function element = {};
  Targets targets = {};
};

/// Passes to `finish`, at each column, the transform of the row that `element` gives.
struct Fourier {
  static constexpr Skeleton skeleton = Skeleton::Fourier;
  static constexpr std::string_view name = "Fourier transform";
  using Sizes = RecurExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  Extent width;
  Function element = {};
  Function finish = {};
};

/// One side of a contraction. Its lines are the rows or the columns.
struct Factor {
  Function element = {};
  bool runs_along_terms = false; ///< In memory; otherwise neighbouring lines are neighbours.
};

/// At each row, column and plane, combines `term` over the terms, in any order, and passes the
/// total to `finish`. `left` does not depend on the column, nor `right` on the row. `term` takes
/// the results of both, uses no index, and cannot fail. Every leaf has a monoid.
struct Contraction {
  static constexpr Skeleton skeleton = Skeleton::Contraction;
  static constexpr std::string_view name = "contraction";
  using Sizes = ProductExtents<std::int64_t>;
  Dimension rows;
  Dimension columns;
  Dimension planes;
  Dimension terms;
  Factor left = {};
  Factor right = {};
  Function term = {};
  Combine combine = {};
  Function finish = {};
};

/// A kernel's parts, as values of some graph.
using KernelBody = std::variant<Map, Tiles, Fold, RowPasses, FoldSegments, Scan, Recur, Permute,
                                Compact, Sort, Fourier, Contraction>;

// Each of these lists a kind of member in order, with those of passes.

std::vector<Dimension> dimensions_of(const KernelBody& body);
std::vector<Dimension*> dimensions_in(KernelBody& body);
Values extents_of(const KernelBody& body);
Values indices_of(const KernelBody& body);
std::vector<const Function*> functions_of(const KernelBody& body);
std::vector<Function*> functions_in(KernelBody& body);
std::vector<const Combine*> combines_of(const KernelBody& body);
std::vector<BufferId> targets_of(const KernelBody& body);

Skeleton skeleton_of(const KernelBody& body);
std::string_view name_of(const KernelBody& body);

using ValueMap = std::function<Value(Value)>;
/// Replaces every value of `body`, in an order that depends on its structure alone.
void replace_values(KernelBody& body, const ValueMap& replacement);
/// Replaces its extents alone, and drops the shapes.
void replace_extents(KernelBody& body, const ValueMap& replacement);
/// Replaces all but those.
void replace_code(KernelBody& body, const ValueMap& replacement);
/// Replaces the buffers that it stores to.
void replace_outputs(KernelBody& body, const std::function<BufferId(BufferId)>& replacement);

/// Adds all that code depends on.
void add_to_key(ir::Key& key, const KernelBody& body);

/// The buffers that a kernel reads or updates, and those that it writes, each listed once.
std::vector<BufferId> buffers_read(const Graph& graph, const KernelBody& body);
std::vector<BufferId> buffers_read(const Graph& graph, const Function& function);
std::vector<BufferId> buffers_written(const KernelBody& body);
/// How many values the device computes for it.
std::size_t size_of(const Graph& graph, const KernelBody& body);

/// Makes `fold` combine the leaves of `other` too. The two have the same indices.
void add_side_by_side(Fold& fold, const Fold& other);

} // namespace weft::compiler
