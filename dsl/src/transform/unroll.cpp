// Vectors cannot run along a last axis of 3, and work that is repeated along it is not shared. So
// the last axes of an operation, as far as they are short, are unrolled.
//
//  1. Short extents become literals, and a fold along such an axis becomes a formula.
//  2. A `Generate` or a `Fold` is *split*: it loses those axes, and gets a set of leaves for each
//     position along them. An array of points is then like one of structs, and a read at a known
//     position picks a leaf.
//
// An array that is wanted whole is *packed* again by a `Spread`, which stores it. So a `Generate`
// is split only as far as every reader knows its positions, or if it would be stored anyway. In
// that case it is left alone if it reads all in order, as it then runs as one flat loop; and on a
// GPU, where neighbouring threads had better store neighbouring elements.
//
// Any other array is read with a stride. Where a split one passes over it again and again, as in
// all pairs of points, it gets a stored copy that is split.
#include "dsl/src/transform/unroll.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/ops/accumulate.hpp"
#include "dsl/src/transform/short_axes.hpp"

namespace weft::ir {

using namespace detail;

namespace {

constexpr std::int64_t most_generated_leaves = 81;
/// In nodes.
constexpr std::int64_t largest_unrolled = 1024;

const Space* space_of(const Node& array) {
  if (const auto* generate = array.as<Generate>()) return &generate->space;
  const auto* fold = array.as<Fold>();
  return fold != nullptr ? &fold->space : nullptr;
}

/// Whether the nodes that depend on `variables`, or on what the array binds, fit in `room`, which
/// they use up. A nested array counts for each index that it is read at, as it is inlined there.
bool fits(const Node& array, std::vector<const Node*> variables, std::int64_t& room) {
  std::ranges::copy(binders_of(array), std::back_inserter(variables));
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending;
  const auto reach = [&](const Node& node) {
    const auto is_used = [&](const Node* variable) { return depends_on(node, *variable); };
    if (!node.is_array() && std::ranges::any_of(variables, is_used) && seen.insert(&node).second)
      pending.push_back(&node);
  };
  std::set<std::vector<const Node*>> places;
  for (for_each_operand(array, reach); !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (--room < 0) return false;
    std::ranges::copy(binders_of(node), std::back_inserter(variables));
    for_each_operand(node, reach);
    const auto* read = node.as<Read>();
    if (read == nullptr || !read->array->is_nested) continue;
    std::vector place{read->array.get()};
    std::ranges::transform(read->index, std::back_inserter(place), &Handle::get);
    if (places.insert(std::move(place)).second && !fits(*read->array, variables, room))
      return false;
  }
  return true;
}

ArrayExpr unrolled_fold(const Node& node, std::int64_t length) {
  const auto& form = std::get<Fold>(node.form);
  const Combine combine = as_function(form.combine);
  Exprs total = form.seed;
  for (std::int64_t k = 0; k != length; ++k) {
    const Exprs term = substitute(form.element, {form.space.index[form.axis]}, {index_literal(k)});
    total = total.empty() ? term : combine(total, term);
  }
  Space space{without_axis(form.space.extents, form.axis),
              without_axis(form.space.index, form.axis)};
  // The host checks a shape before the kernel reads by it; a nested one is checked in the kernel.
  for (Expr& each : node.is_nested ? std::span(total) : std::span(space.extents).first(1))
    each = after_check(form.space.extents[form.axis], each);
  return generate(node.origin, std::move(space), std::move(total));
}

Program with_literal_extents(const Program& program, const PlanExtents& extents) {
  KnownNumbers known(program, extents);
  const auto known_number = [&](const Node& node) -> std::optional<std::int64_t> {
    const auto* constant = node.as<Constant>();
    if (node.as<ExtentOf>() != nullptr ||
        (constant != nullptr && constant->role == Constant::Role::Extent))
      return known(Expr(&node));
    const auto* fold = node.as<Fold>();
    if (fold == nullptr) return std::nullopt;
    const Exprs& own = fold->space.extents;
    const auto length = known.short_extent(own[fold->axis]);
    const bool is_last = fold->axis + ShortAxes(own, known).rank() >= own.size();
    return is_last || node.is_nested ? length : std::nullopt;
  };
  const auto rule = [&](const Node& original, const Handle& copy) -> Handle {
    const std::optional<std::int64_t> number = known_number(original);
    if (!number) return copy;
    if (copy->is_array()) {
      std::int64_t room = largest_unrolled / *number;
      return fits(*copy, {}, room) ? Handle(unrolled_fold(*copy, *number)) : copy;
    }
    // To ask for a result's extent is to ask that its branch or its loop does not fail.
    const auto* extent = original.as<ExtentOf>();
    const bool can_fail = extent != nullptr && extent->array->as<Part>() != nullptr;
    return can_fail ? after_check(Expr(copy.get()), index_literal(*number))
                    : index_literal(*number);
  };
  return rewrite(program, [&](const Node& node) { return known_number(node).has_value(); }, rule);
}

class Splitter {
public:
  Splitter(const Program& program, const PlanExtents& extents, const FixedValue& value_of,
           DeviceKind device)
      : program_(program), device_(device), extents_(program, extents),
        indices_(program, extents, value_of) {}

  Program split() && {
    for (const Node* node : program_.nodes()) survey(*node);
    for (const ArrayExpr& result : program_.results()) want_whole(*result);
    for (const Node* node : program_.nodes())
      if (candidates_.contains(node)) inherit_mixing(candidates_.at(node));
    for (const Node* node : std::views::reverse(program_.nodes()))
      if (candidates_.contains(node) && !decide(*node)) candidates_.erase(node);
    const auto matches = [&](const Node& node) {
      const auto* read = node.as<Read>();
      if (read == nullptr) return candidates_.contains(&node);
      return candidates_.contains(read->array.get()) ||
             (!read->array->is_nested && ShortAxes(extents_of(read->array), extents_).rank() != 0);
    };
    const auto rule = [&](const Node& original, const Handle& copy) {
      if (original.is_array()) return split(candidates_.at(&original), copy);
      const ArrayExpr& array = std::get<Read>(copy->form).array;
      strided_.try_emplace(array.get(), ShortAxes(extents_of(original.as<Read>()->array), extents_),
                           array);
      return picked(copy);
    };
    return rewrite(program_, matches, rule);
  }

private:
  struct Candidate {
    ShortAxes shape;
    bool is_packed = false;
    bool is_cut = false;   ///< It has more short axes than it can be split along.
    bool is_mixed = false; ///< It does not read all in order, or has a producer that does not.
    std::vector<const Read*> reads = {};
    std::vector<const Node*> sources = {};
  };
  struct Split {
    ShortAxes shape;
    ArrayExpr leaves;
    ArrayExpr whole; ///< Held, as this is found by its address.
    Exprs extents;   ///< Its outer ones.
  };

  void want_whole(const Node& array) {
    if (candidates_.contains(&array)) candidates_.at(&array).is_packed = true;
  }

  void survey(const Node& node) {
    if (const auto* read = node.as<Read>()) {
      if (candidates_.contains(read->array.get()))
        candidates_.at(read->array.get()).reads.push_back(read);
      return;
    }
    for_each_operand(node, [&](const Node& operand) { want_whole(operand); });
    const Space* space = node.is_nested ? nullptr : space_of(node);
    if (space == nullptr) return;
    Candidate candidate{{space->extents, extents_}};
    const auto* generate = node.as<Generate>();
    // A fold that was too large to unroll keeps its axis.
    if (const auto* fold = node.as<Fold>())
      while (fold->axis + candidate.shape.rank() >= space->index.size())
        candidate.shape.drop_first();
    if (candidate.shape.rank() == 0) return;
    const std::int64_t size = survey_element(node, candidate);
    const std::int64_t most_positions =
        std::min((generate != nullptr ? most_generated_leaves : most_combined_leaves) /
                     std::ssize(node.signature.leaves),
                 largest_unrolled / std::max<std::int64_t>(size, 1));
    while (candidate.shape.rank() != 0 &&
           (candidate.shape.count() > most_positions || outruns_source(node, candidate))) {
      candidate.shape.drop_first();
      candidate.is_cut = true;
    }
    if (candidate.shape.rank() == 0) return;
    candidate.is_packed = generate != nullptr && generate->must_store;
    candidates_.emplace(&node, std::move(candidate));
  }

  /// Whether it would unroll an axis that a source keeps. That would read the source in several
  /// places, and so have it stored.
  [[nodiscard]] bool outruns_source(const Node& array, const Candidate& candidate) const {
    const std::size_t kept = space_of(array)->index.size() - candidate.shape.rank();
    return std::ranges::any_of(candidate.sources, [&](const Node* source) {
      const auto found = candidates_.find(source);
      return found != candidates_.end() && found->second.is_cut &&
             source->signature.rank > array.signature.rank &&
             kept < source->signature.rank - found->second.shape.rank();
    });
  }

  /// Returns how many nodes each position needs for itself.
  static std::int64_t survey_element(const Node& array, Candidate& candidate) {
    const Exprs& index = space_of(array)->index;
    const auto is_own = [&](const Exprs& other) {
      return std::ranges::equal(other, index, {}, &Handle::get, &Handle::get);
    };
    const Exprs unrolled = candidate.shape.inner(index);
    std::int64_t size = 0;
    std::unordered_set<const Node*> seen;
    for (std::vector<const Node*> pending{&array}; !pending.empty();) {
      const Node& node = *pending.back();
      pending.pop_back();
      const auto* read = node.as<Read>();
      const auto* position = node.as<Ravel>();
      if (read != nullptr) candidate.sources.push_back(read->array.get());
      const bool is_in_order = &node == &array || (read != nullptr && is_own(read->index)) ||
                               (position != nullptr && is_own(position->index));
      if (std::ranges::any_of(unrolled, [&](const Expr& k) { return depends_on(node, *k); }))
        ++size;
      for_each_operand(node, [&](const Node& operand) {
        candidate.is_mixed |=
            !is_in_order && std::ranges::count(index, &operand, &Handle::get) != 0;
        if (operand.is_nested && seen.insert(&operand).second) pending.push_back(&operand);
      });
    }
    return size;
  }

  void inherit_mixing(Candidate& candidate) const {
    for (const Node* source : candidate.sources) {
      const auto found = candidates_.find(source);
      candidate.is_mixed |= found != candidates_.end() && source->as<Generate>() != nullptr &&
                            found->second.is_mixed && !found->second.is_packed;
    }
  }

  /// Whether to split it. That is known of all its readers.
  bool decide(const Node& array) {
    Candidate& candidate = candidates_.at(&array);
    ShortAxes& shape = candidate.shape;
    const auto are_positions_known = [&] {
      return std::ranges::all_of(candidate.reads, [&](const Read* read) {
        return std::ranges::all_of(shape.inner(read->index),
                                   [&](const Expr& k) { return indices_(k).has_value(); });
      });
    };
    if (array.as<Fold>() != nullptr) {
      candidate.is_packed |= !are_positions_known();
    } else if (candidate.is_packed) {
      if (!candidate.is_mixed || device_ != DeviceKind::Host) return false;
    } else {
      while (!are_positions_known()) shape.drop_first();
      if (shape.rank() == 0) return false;
    }
    for (const Expr& variable : candidate.shape.inner(space_of(array)->index))
      indices_.assume(variable, 0);
    return true;
  }

  /// The leaf that a read of a split array stands for, once its position is known.
  Handle picked(const Handle& node) {
    const auto* form = node->as<Read>();
    if (form == nullptr || !splits_.contains(form->array.get())) return node;
    return picked(node, splits_.at(form->array.get()));
  }

  Handle picked(const Handle& node, const Split& split) {
    const auto* form = node->as<Read>();
    const auto& [shape, leaves, whole, outer_extents] = split;
    const Exprs outer = shape.outer(form->index);
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis != shape.rank(); ++axis) {
      const std::optional<std::int64_t> k = indices_(form->index[outer.size() + axis]);
      if (!k) return node;
      position = position * shape[axis] + std::clamp<std::int64_t>(*k, 0, shape[axis] - 1);
    }
    const auto leaf = static_cast<int>(position * std::ssize(whole->signature.leaves)) + form->leaf;
    Expr value =
        make_scalar(node->type(), Read{leaves, leaf, outer, form->is_checked}, node->origin);
    if (!form->is_checked) return value;
    // The message has the whole index.
    const Exprs extents = joined(outer_extents, shape.literals());
    Expr inside = in_bounds(form->index.front(), extents.front());
    for (std::size_t axis = 1; axis != extents.size(); ++axis)
      inside = inside & in_bounds(form->index[axis], extents[axis]);
    return require(node->origin, inside, value, read_outside, shape_details(form->index, extents));
  }

  /// If the node reads an array that is not split, along only the last axes of `reader`.
  const Split* copy_for_repeats(const Node& node, const Space& reader) {
    const auto* read = node.as<Read>();
    if (read == nullptr || splits_.contains(read->array.get()) ||
        !strided_.contains(read->array.get()))
      return nullptr;
    const auto& [shape, array] = strided_.at(read->array.get());
    const Exprs index = shape.outer(read->index);
    const auto skipped = std::ssize(reader.index) - std::ssize(index);
    if (shape.count() == 1 || skipped <= 0 ||
        shape.count() * std::ssize(array->signature.leaves) > most_combined_leaves ||
        !std::ranges::equal(index, reader.index | std::views::drop(skipped), {}, &Handle::get,
                            &Handle::get))
      return nullptr;
    const std::pair key{array.get(), reader.index.back().get()};
    if (!copies_.contains(key)) {
      const Origin origin{"the columns of a short axis"};
      // The reader may want only a part.
      const Exprs own = shape.outer(extents_of(array));
      Exprs extents;
      for (const Expr& extent : own)
        extents.push_back(least(extent, reader.extents[skipped + extents.size()]));
      const Space space = space_over(joined(extents, shape.literals()));
      const ArrayExpr leaves =
          generate(origin, shape.outer(space), shape.at_each(space, element_in(space, array)));
      copies_.emplace(key, Split{shape, compute(origin, leaves), array, own});
      held_.push_back(reader.index.back());
    }
    return &copies_.at(key);
  }

  /// Unless it is packed the copy stays, for `picked` to find.
  Handle split(const Candidate& candidate, const Handle& whole) {
    const ShortAxes& shape = candidate.shape;
    const Space& space = *space_of(*whole);
    const Space outer = shape.outer(space);
    const auto at_each = [&](const Exprs& element) {
      return shape.at_each(space, element, [&](const Node& /*original*/, const Handle& copy) {
        const Split* parted = copy_for_repeats(*copy, outer);
        return parted != nullptr ? picked(copy, *parted) : picked(copy);
      });
    };
    const auto* form = whole->as<Generate>();
    ArrayExpr leaves;
    if (const auto* fold = whole->as<Fold>()) {
      Fold wide{outer, at_each(fold->element), fold->axis, shape.side_by_side(fold->combine),
                shape.at_each(space, fold->seed)};
      Signature signature = signature_of(wide.element, static_cast<int>(outer.index.size()) - 1);
      leaves = make_array(std::move(signature), std::move(wide), whole->origin);
    } else {
      leaves = generate(whole->origin, outer, at_each(form->element));
    }
    if (form != nullptr && form->must_store) return compute(whole->origin, shape.packed(leaves));
    if (candidate.is_packed) return shape.packed(leaves);
    splits_.emplace(whole.get(), Split{shape, leaves, ArrayExpr(whole.get()), extents_of(leaves)});
    return whole;
  }

  const Program& program_;
  DeviceKind device_;
  /// No slot counts for an extent, so that rounding does not depend on which have been promoted.
  KnownNumbers extents_;
  KnownNumbers indices_;
  std::unordered_map<const Node*, Candidate> candidates_;
  std::unordered_map<const Node*, Split> splits_;
  std::unordered_map<const Node*, std::pair<ShortAxes, ArrayExpr>> strided_;
  std::map<std::pair<const Node*, const Node*>, Split>
      copies_; ///< By the array, and an index of its reader.
  Exprs held_;
};

} // namespace

bool has_short_axes(const Program& program, const PlanExtents& extents) {
  if (extents.is_empty()) return false;
  KnownNumbers known(program, extents);
  return std::ranges::any_of(program.nodes(), [&](const Node* node) {
    if (!node->is_array() || node->is_nested || node->signature.leaves.empty()) return false;
    const Space* space = space_of(*node);
    return ShortAxes(space != nullptr ? space->extents : extents_of(ArrayExpr(node)), known)
               .rank() != 0;
  });
}

Program unroll_short_axes(const Program& program, const PlanExtents& extents,
                          const FixedValue& value_of, DeviceKind device) {
  const Program fixed = with_literal_extents(program, extents);
  return Splitter(fixed, extents, value_of, device).split();
}

} // namespace weft::ir
