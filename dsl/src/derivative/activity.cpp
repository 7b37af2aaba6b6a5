// Each leaf of each node is a vertex, with an edge to each leaf that its value flows into. The
// active ones lie on a path from a parameter to a result.
//
// Nothing flows through a comparison, an index or a rounding. Bits do flow, through integers too,
// so that a bit cast which matters is found and refused.
#include "dsl/src/derivative/activity.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "dsl/src/derivative/slopes.hpp"
#include "dsl/src/ir/walk.hpp"

namespace weft::ir {

using namespace detail;

namespace {

class Flow {
public:
  Flow(const std::vector<const Node*>& nodes, Direction direction) : direction_(direction) {
    for (const Node* node : nodes) {
      first_[node] = std::exchange(count_, count_ + node->signature.leaves.size());
      const auto* custom = direction == Direction::Reverse ? node->as<CustomRule>() : nullptr;
      if (custom != nullptr)
        std::ranges::copy(nodes_of(custom->copies), std::inserter(cut_, cut_.end()));
    }
    users_.resize(count_);
    sources_.resize(count_);
    for (const Node* node : nodes)
      if (!cut_.contains(node)) std::visit([&](const auto& form) { add(*node, form); }, node->form);
  }

  /// For each vertex.
  [[nodiscard]] Mask between(const ArrayExprs& parameters, const ArrayExprs& results) const {
    Mask is_active = reached(parameters, users_);
    const Mask is_useful = reached(results, sources_);
    for (std::size_t k = 0; k != count_; ++k) is_active[k] = is_active[k] && is_useful[k];
    return is_active;
  }

private:
  using Edges = std::vector<std::vector<std::size_t>>;

  [[nodiscard]] Mask reached(const ArrayExprs& arrays, const Edges& edges) const {
    Mask is_reached(count_);
    std::vector<std::size_t> pending;
    for (const ArrayExpr& array : arrays) {
      const auto& leaves = array->signature.leaves;
      for (std::size_t k = 0; k != leaves.size() && first_.contains(array.get()); ++k)
        if (is_float(leaves[k])) pending.push_back(first_.at(array.get()) + k);
    }
    while (!pending.empty()) {
      const std::size_t vertex = pending.back();
      pending.pop_back();
      if (is_reached[vertex]) continue;
      is_reached[vertex] = true;
      pending.insert(pending.end(), edges[vertex].begin(), edges[vertex].end());
    }
    return is_reached;
  }

  void link(const Node& from, std::size_t from_leaf, const Node& to, std::size_t to_leaf) {
    const auto source = first_.find(&from);
    const auto user = first_.find(&to);
    if (source == first_.end() || user == first_.end() ||
        to.signature.leaves[to_leaf] == Type::Bool)
      return;
    users_[source->second + from_leaf].push_back(user->second + to_leaf);
    sources_[user->second + to_leaf].push_back(source->second + from_leaf);
  }
  void link(const Node& from, const Node& to) {
    for (std::size_t k = 0; k != to.signature.leaves.size(); ++k) link(from, k, to, k);
  }
  void link(const Exprs& from, const Node& to) {
    for (std::size_t k = 0; k != from.size(); ++k) link(*from[k], 0, to, k);
  }
  template <class H>
  void link(const List<H>& from, const List<H>& to) {
    for (std::size_t k = 0; k != from.size(); ++k) link(*from[k], *to[k]);
  }
  /// From each float to each float.
  void mix(const Node& from, const Node& to) {
    for (std::size_t j = 0; j != from.signature.leaves.size(); ++j)
      for (std::size_t k = 0; k != to.signature.leaves.size(); ++k)
        if (is_float(from.signature.leaves[j]) && is_float(to.signature.leaves[k]))
          link(from, j, to, k);
  }
  /// Either operand may be an element or a partial result.
  void combine(const Combiner& function, const Exprs& element, const Exprs& start) {
    for (const Exprs* source : {&element, &start, &function.result, &function.right})
      link(*source, function.left);
    link(function.left, function.right);
  }

  void add(const Node& node, const Apply& x) {
    for (std::size_t k = 0; k != x.operands.size(); ++k)
      if (varies_with(node, k)) link(*x.operands[k], 0, node, 0);
  }
  void add(const Node& node, const Require& x) { link(*x.value, node); }
  void add(const Node& node, const Project& x) { link(*x.loop, x.leaf, node, 0); }
  void add(const Node& node, const Read& x) { link(*x.array, x.leaf, node, 0); }
  void add(const Node& node, const Loop& x) {
    link(x.initial, x.state);
    link(x.next, x.state);
    link(x.state, node);
  }
  void add(const Node& node, const OneOf<Generate, Sort> auto& x) { link(x.element, node); }
  void add(const Node& node, const OneOf<Fold, FoldSegments> auto& x) {
    combine(x.combine, x.element, x.seed);
    link(x.combine.left, node);
  }
  void add(const Node& node, const Permute& x) {
    combine(x.combine, x.element, x.defaults.element);
    link(x.combine.left, node);
  }
  void add(const Node& node, const Fourier& x) {
    for (const Expr& part : x.element) mix(*part, node);
  }
  void add(const Node& node, const Foreign& x) { link(*x.fallback, node); }
  void add(const Node& /*node*/, const Scan& x) {
    combine(x.combine, x.element, {});
    link(x.combine.left, x.prefix);
  }
  void add(const Node& /*node*/, const Recur& x) {
    link(x.initial, x.step.state);
    link(x.step.next, x.step.state);
    link(x.element, x.step.element);
    link(x.step.emitted, x.emitted);
  }
  void add(const Node& /*node*/, const Repeat& x) {
    link(x.initial, x.state);
    link(x.next, x.state);
  }
  void add(const Node& node, const Part& part) {
    const auto k = static_cast<std::size_t>(part.number);
    std::visit(Overloaded{
        [&](const Scan& x) { link(x.outputs[k].element, node); },
        [&](const Recur& x) {
          link(k < x.outputs.size() ? x.outputs[k].element : x.step.state, node);
        },
        [&](const Compact& x) { link(k == 0 ? x.element : Exprs(), node); },
        [&](const Branch& x) {
          link(*x.if_true[k], node);
          link(*x.if_false[k], node);
        },
        [&](const Repeat& x) { link(*x.state[k], node); },
        [&](const Vmap& x) { link(*x.results[k].row, node); },
        [&](const Composite& x) {
          for (const ArrayExpr& argument : x.arguments) mix(*argument, node);
        },
        [&](const CustomRule& x) {
          link(*x.body[k], node);
          for (const ArrayExpr& argument : x.arguments)
            if (direction_ == Direction::Reverse) mix(*argument, node);
        },
        []<class F>(const F&)
          requires(!FormWithParts<F> || OneOf<F, IfAssociative, Derivative>)
        { internal_error("this form has no parts to differentiate"); },
        },
        part.whole->form);
  }
  /// Nothing flows into these, or it does into their parts.
  template <class F>
    requires TransformedForm<F> || OneOf<F, Constant, Variable, Parameter, Ravel, Unravel, ExtentOf,
                                         Input, Spread, Compact, Branch>
  void add(const Node& /*node*/, const F& /*form*/) {}

  Direction direction_;
  std::unordered_map<const Node*, std::size_t> first_;
  std::unordered_set<const Node*> cut_; ///< The arguments of functions that have their own rules.
  std::size_t count_ = 0;
  Edges users_;
  Edges sources_;
};

} // namespace

std::vector<const Node*> nodes_inside(const std::vector<const Node*>& variables,
                                      const std::vector<const Node*>& roots) {
  std::unordered_set<const Node*> bound(variables.begin(), variables.end());
  const auto is_inside = [&](const Node* node) {
    return std::ranges::any_of(node->free, [&](const Node* each) { return bound.contains(each); });
  };
  std::vector<const Node*> tops;
  std::ranges::copy_if(roots, std::back_inserter(tops), is_inside);
  return post_order(tops, [&](const Node& node, const NodeVisitor& go_to) {
    for (const Node* binder : binders_of(node)) bound.insert(binder);
    for_each_operand(node, [&](const Node& operand) {
      if (is_inside(&operand)) go_to(operand);
    });
  });
}

Activity::Activity(const ArrayExprs& parameters, const ArrayExprs& results, Direction direction)
    : nodes_(nodes_inside(nodes_of(parameters), nodes_of(results))) {
  const Mask is_active = Flow(nodes_, direction).between(parameters, results);
  auto next = is_active.begin();
  for (const Node* node : nodes_) {
    const auto first = std::exchange(next, next + std::ssize(node->signature.leaves));
    entries_[node] = {Handle(node), entries_.size(), {first, next}};
    if (const auto* part = node->as<Part>()) {
      parts_[part->whole.get()].push_back(node);
      if (this->is_active(*node)) entries_.at(part->whole.get()).is_active = {true};
    }
    if (this->is_active(*node)) note_elements(*node);
  }
}

void Activity::note_elements(const Node& array) {
  const auto* map = array.as<Generate>();
  if (map == nullptr || map->space.index.empty() || array.is_nested) return;
  const Exprs leaves = element_in(map->space, ArrayExpr(&array));
  for (std::size_t k = 0; k != leaves.size(); ++k) {
    const auto is_used = [&](const Expr& index) { return depends_on(*map->element[k], *index); };
    if (std::ranges::all_of(map->space.index, is_used)) stored_[map->element[k].get()] = leaves[k];
  }
}

bool Activity::is_active(const Node& node) const {
  const auto entry = entries_.find(&node);
  return entry != entries_.end() && any(entry->second.is_active);
}

Mask Activity::leaves_of(const Node& node) const {
  const auto entry = entries_.find(&node);
  return entry != entries_.end() ? entry->second.is_active : Mask(node.signature.leaves.size());
}

Mask Activity::leaves_of(const Exprs& leaves) const {
  Mask mask;
  for (const Expr& leaf : leaves) mask.push_back(is_active(*leaf));
  return mask;
}

std::vector<const Node*> Activity::parts_of(const Node& whole) const {
  const auto parts = parts_.find(&whole);
  return parts != parts_.end() ? parts->second : std::vector<const Node*>();
}

void Activity::adopt(const Node& original, const Node& copy) {
  entries_.try_emplace(&copy, Entry{Handle(&copy), entries_.size(), leaves_of(original)});
}

Rewriter Activity::copier(const Node* root) {
  const auto is_root = [root](const Node& node) { return &node == root; };
  return {is_root, [this](const Node& original, Handle copy) {
            const std::vector<const Node*> before = binders_of(original);
            const std::vector<const Node*> after = binders_of(*copy);
            for (std::size_t k = 0; k != before.size(); ++k) adopt(*before[k], *after[k]);
            adopt(original, *copy);
            return copy;
          }};
}

Exprs Activity::substituted(const Exprs& code, const Exprs& variables, const Exprs& values) {
  Rewriter rewriter = copier(nullptr);
  rewriter.replace(variables, values);
  return rewriter(code);
}

Handle Activity::rebound(const Handle& array) { return copier(array.get())(array); }

Expr Activity::value_of(const Node& scalar) const {
  const auto stored = stored_.find(&scalar);
  return stored != stored_.end() ? stored->second : Expr(&scalar);
}

} // namespace weft::ir
