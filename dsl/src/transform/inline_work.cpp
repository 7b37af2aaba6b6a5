// A read of a nested map with work in it becomes the map's formula, and a read of a nested fold
// becomes a fold of just that row. The work then shows which of the reader's indices it depends on.
//
// The outermost reads go first, so that the paths to one element share it. Each index gets its own
// copy, so a chain of stencils grows exponentially.
#include <map>
#include <utility>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/work.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// Only a `Select` keeps work from being hoisted for an index that is outside.
Expr checked(const Expr& element, const Read& read, Origin origin) {
  const Exprs extents = extents_of(read.array);
  Expr inside = literal(Type::Bool, 1);
  for (std::size_t axis = 0; axis != extents.size(); ++axis)
    inside = inside & in_bounds(read.index[axis], extents[axis]);
  return require(origin, inside, pick(inside, element, 0), read_outside,
                 shape_details(read.index, extents));
}

/// The same value, but nested as `array` is, so that what is computed from it stays lazy.
Expr tied_to(const Node& array, Expr value) {
  for (const Node* variable : array.free)
    if (variable->as<Variable>() != nullptr)
      value = pick(literal(Type::Bool, 1), value, convert(Type::I64, Expr(variable)));
  return value;
}

class Inliner {
public:
  std::optional<Exprs> operator()(Exprs code) {
    for (Nodeset reads; !(reads = outermost_reads(code)).empty();) {
      held_ = joined(std::move(held_), code);
      code = inlined(reads, code);
      if (has_given_up()) return std::nullopt;
    }
    return code;
  }

private:
  [[nodiscard]] bool has_given_up() const {
    constexpr std::size_t most_copies = 100000;
    return has_freed_array_ || copies_ > most_copies;
  }

  bool hides_work(const Node& array) {
    if (array.as<Generate>() == nullptr)
      return array.is_nested && array.as<Fold>() != nullptr && array.signature.rank > 0;
    return work_.finds(array, [](const Node& node, const NodeVisitor& go_to) {
      if (node.is_nested) for_each_input(node, go_to);
      return node.is_nested && repeats(node);
    });
  }

  Nodeset outermost_reads(const Exprs& code) {
    Nodeset reads;
    walk_code(code, [&](const Node& node) {
      const auto* read = node.as<Read>();
      if (read != nullptr && hides_work(*read->array)) reads.insert(&node);
      return !reads.contains(&node);
    });
    return reads;
  }

  Exprs inlined(const Nodeset& reads, const Exprs& code) {
    std::map<std::vector<const Node*>, Exprs> elements;
    return rewrite_code(code, [&](const Node& original, Handle copy) -> Handle {
      note(*copy);
      if (!reads.contains(&original) || has_given_up()) return copy;
      const auto& read = std::get<Read>(held_.emplace_back(copy.get())->form);
      std::vector<const Node*> key = nodes_of(read.index);
      key.push_back(read.array.get());
      Exprs& leaves = elements[key];
      if (leaves.empty()) leaves = lazy_element_at(read.array, read.index);
      const Expr& leaf = leaves[read.leaf];
      return read.is_checked ? checked(leaf, read, original.origin) : leaf;
    });
  }

  /// Ties hide which variables the work needs, so they are the second choice.
  Exprs lazy_element_at(const ArrayExpr& array, Exprs index) {
    Exprs element = element_at(array, index);
    if (!std::exchange(has_freed_array_, false)) return element;
    for (Expr& subscript : index)
      if (!subscript->is_nested) subscript = tied_to(*array, subscript);
    return element_at(array, index);
  }

  Exprs element_at(const ArrayExpr& array, const Exprs& index) {
    const auto* map = array->as<Generate>();
    Rewriter at({}, [&](const Node& /*original*/, Handle copy) -> Handle {
      note(*copy);
      // The map's extents kept its reads inside, so those get checks instead.
      const auto* own = map != nullptr ? copy->as<Read>() : nullptr;
      if (own == nullptr || own->is_checked || own->array->is_nested) return copy;
      return read(array->origin, own->array, own->index)[own->leaf];
    });
    if (map != nullptr) {
      at.replace(map->space.index, index);
      return at(map->element);
    }
    const auto& fold = std::get<Fold>(array->form);
    const Space row = space_over({fold.space.extents[fold.axis]});
    at.replace(fold.space.index, with_new_axis(index, fold.axis, row.index.front()));
    const Fold form{row, at(fold.element), 0, fold.combine, fold.seed};
    const ArrayExpr total = rebound(make_array({array->signature.leaves, 0}, form, array->origin));
    note(*total);
    return read_inside(total, {});
  }

  /// An array that is no longer nested would be computed, and could fail, where nothing needs it.
  void note(const Node& copy) {
    ++copies_;
    has_freed_array_ |= copy.is_array() && !copy.is_nested;
  }

  Search work_;
  Exprs held_; ///< What is known by its address.
  std::size_t copies_ = 0;
  bool has_freed_array_ = false;
};

} // namespace

std::optional<Exprs> with_work_inlined(const Exprs& code) { return Inliner()(code); }

} // namespace weft::ir
