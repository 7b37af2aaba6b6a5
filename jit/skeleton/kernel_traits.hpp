#pragma once

#include <cstdint>
#include <optional>

#include "compiler/plan/kernel.hpp"
#include "jit/skeleton/update.hpp"

namespace weft::jit {

/// Of a contraction.
struct ProductTraits {
  bool left_runs_along_terms = true;
  bool right_runs_along_terms = false;
  int factor_bytes = 0;        ///< Of one element of both factors.
  int widest_value = 1;        ///< In bytes, among the factors, the term and the totals.
  bool has_float_sums = false; ///< Of `F32`s.
  /// If it just sums the products of two floats: their type, before any exact widening.
  std::optional<Type> multiplied = {};
};

/// What a back end's choice of strategy knows of a kernel's code.
struct KernelTraits {
  compiler::Skeleton skeleton = compiler::Skeleton::Map;
  bool folds_innermost = true;
  int rows_at_once = 1;
  bool has_monoids = false;
  UpdateKind update = UpdateKind::Atomic;
  bool merges_partial_results = false; ///< A permute may keep copies of its bins.
  bool updates_in_place = false;
  bool has_wide_sums = false; ///< A permute's leaves are wider than its targets.
  bool has_loop = false;
  /// A loop does little but load from a stretch that data picks, as a sparse row's sum does.
  bool walks_stretches = false;
  std::int64_t nodes = 0;
  std::int64_t cost = 1;             ///< Of one element, in simple operations; a guess if it loops.
  std::int64_t strided_accesses = 0; ///< Of known positions in rows too wide to shuffle.
  int widest_data = 1;               ///< In bytes: loads, stores and floats, but not indices.
  int widest_load = 0;               ///< In bytes; 0 if it loads nothing.
  std::int64_t leaf_count = 0;       ///< Of what it combines.
  std::int64_t leaf_bytes = 0;       ///< Their sum.
  std::int64_t step_bytes = 0;       ///< Of what goes into and comes out of a recurrence's step.
  std::int64_t handed_bytes = 0;     ///< Of what its first pass hands on at each position.
  std::int64_t target_bytes = 0;     ///< Of one element of the targets.
  int widest_target = 1;             ///< In bytes.
  std::int64_t stored_bytes = 0;     ///< For each element.
  int key_bytes = 0;                 ///< Of the first leaf of what it sorts or transforms.
  ProductTraits product = {};
};

KernelTraits traits_of(const compiler::Kernel& kernel);

/// Whether a fold's groups of rows, made from `count` rows, have few repeats. The wider the group,
/// the fewer, as there is a narrower one to fall back on.
inline bool fills_groups(const KernelTraits& traits, std::int64_t count) {
  const std::int64_t size = traits.rows_at_once;
  const std::int64_t repeats = (size - count % size) % size;
  return count > 0 && repeats * (size > 4 ? 16 : 3) <= count;
}

/// What a scan or a compaction holds for each element of a tile while it looks back.
inline std::int64_t staged_bytes(const KernelTraits& traits) {
  return traits.skeleton == compiler::Skeleton::Compact ? traits.stored_bytes : traits.leaf_bytes;
}

} // namespace weft::jit
