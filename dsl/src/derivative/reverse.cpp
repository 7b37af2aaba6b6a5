// Reverse mode. Nodes are visited after all their users, and each hands a share of its adjoint to
// its operands. The new code refers to the function's own nodes, so placing decides what to store
// and what to compute again.
//
// A share has a site: the axes that it is to be summed over, and the guard under which it is
// valid. Scalar code passes its shares down with their sites, until a read hands them to an array.
// Only there are they summed (reverse_arrays.cpp), so the sums are whole folds.
#include <algorithm>
#include <utility>

#include "dsl/src/derivative/adjoints.hpp"
#include "dsl/src/derivative/forward.hpp"
#include "dsl/src/derivative/scalar_loops.hpp"
#include "dsl/src/derivative/slopes.hpp"
#include "dsl/src/ir/access.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// If it only reads other arrays.
const Generate* as_view(const Node& node) {
  const auto* map = node.signature.rank > 0 ? node.as<Generate>() : nullptr;
  const auto is_read = [](const Expr& leaf) { return leaf->as<Read>() != nullptr; };
  return map != nullptr && std::ranges::all_of(map->element, is_read) ? map : nullptr;
}

/// Whether it is a view, through any others, that shows some elements more than once.
bool repeats_elements(const Node& array) {
  ReadAnalysis analyse;
  for (const Generate* view = as_view(array); view != nullptr;) {
    const auto& read = std::get<Read>(view->element.front()->form);
    std::vector<Term> own;
    std::ranges::transform(view->space.index, std::back_inserter(own), ReadAnalysis::term_of);
    if (!is_one_to_one(analyse(read), own)) return true;
    view = as_view(*read.array);
  }
  return false;
}

} // namespace

Adjoints::Adjoints(Setting& setting, Activity& activity, std::vector<const Node*> sources)
    : setting_(setting), activity_(activity), sources_(std::move(sources)),
      guards_(setting.call()) {
  std::ranges::sort(sources_);
}

void Adjoints::add(const Node& node, Share share) {
  const Mask is_active = activity_.leaves_of(node);
  const auto drop_inactive = [&](auto& leaves) {
    for (std::size_t k = 0; k != leaves.size(); ++k)
      if (!is_active[k]) leaves[k] = {};
    return any(present_in(leaves));
  };
  if (!drop_inactive(share.values) && !drop_inactive(share.whole)) return;
  Pending& own = pending_[activity_.number(node)];
  own.node = Handle(&node);
  own.shares.push_back(std::move(share));
}

void Adjoints::give(const Expr& value, const Expr& adjoint, const Site& site) {
  add(*value, {site, {adjoint}});
}

void Adjoints::give(const Exprs& values, const Exprs& adjoints, const Site& site) {
  for (std::size_t k = 0; k != std::min(values.size(), adjoints.size()); ++k)
    give(values[k], adjoints[k], site);
}

void Adjoints::give(const ArrayExpr& array, Leaves adjoint, const Site& site) {
  adjoint.resize(array->signature.leaves.size());
  add(*array, {site, {}, {}, std::move(adjoint)});
}

/// The checks on a nested extent tie it to indices that its value does not depend on.
Adjoints::Site Adjoints::enter(const Space& space, const Site& site) {
  Site inner = site;
  for (std::size_t axis = 0; axis != space.index.size(); ++axis) {
    Expr extent = space.extents[axis];
    if (extent->is_nested || site.guard != guards_.region_of(site.guard)) {
      extent = setting_.natural(extent);
      if (setting_.can_fail(extent))
        extent =
            only_if(guards_.holds(site.guard, guards_.region_of(site.guard)), {extent}).front();
    }
    inner.context.push_back(axis_of_[space.index[axis].get()] = axes_.index.size());
    axes_.extents.push_back(extent);
    axes_.index.push_back(space.index[axis]);
  }
  return inner;
}

Origin Adjoints::origin_of(const Site& site) const {
  return site.operation != nullptr ? setting_.origin_for(*site.operation) : setting_.call();
}

Space Adjoints::space_of(const Context& context) const {
  Space space;
  for (const std::size_t axis : context) {
    space.extents.push_back(axes_.extents[axis]);
    space.index.push_back(axes_.index[axis]);
  }
  return space;
}

/// The axes that it depends on, and those that their extents do.
Adjoints::Context Adjoints::context_of(const Node& node) const {
  Context context;
  const auto add_axes_of = [&](const Node& code) {
    for (const Node* variable : code.free) {
      const auto axis = axis_of_.find(variable);
      if (axis != axis_of_.end() && std::ranges::count(context, axis->second) == 0)
        context.push_back(axis->second);
    }
  };
  add_axes_of(node);
  for (std::size_t next = 0; next != context.size();) add_axes_of(*axes_.extents[context[next++]]);
  std::ranges::sort(context);
  return context;
}

/// A view may be far larger than what it shows, so a trip goes through it though no trip changes
/// it.
bool Adjoints::is_inside(const Node& node) const {
  if (std::ranges::binary_search(sources_, &node)) return false;
  const auto is_own = [&](const Node* variable) {
    return axis_of_.contains(variable) || std::ranges::binary_search(sources_, variable);
  };
  return std::ranges::any_of(node.free, is_own) || (is_trip_ && repeats_elements(node));
}

void Adjoints::sweep() {
  while (!pending_.empty()) {
    auto last = pending_.extract(std::prev(pending_.end()));
    const Node& node = *last.mapped().node;
    const auto* read = node.as<Read>();
    // A read of one element is cheaper to undo where it is, with its array's other reads.
    if (!is_inside(node) && (read == nullptr || !is_trip_)) {
      stopped_.insert(std::move(last));
    } else if (node.is_array()) {
      visit_array(last.mapped());
    } else {
      for (const Share& share : merged(node, std::move(last.mapped().shares)))
        visit_scalar(node, share);
    }
  }
}

/// For a scalar that is outside all axes. It stays guarded if it might not have been needed.
Adjoints::Share Adjoints::summed_up(const Node& node, const Share& share) {
  const Space domain = space_of(share.site.context);
  const Guard region = guards_.region_of(share.site.guard);
  const Expr is_needed = guards_.holds(share.site.guard, region);
  const auto total = [&](const Exprs& values) {
    return summed(setting_, origin_of(share.site), domain, values);
  };
  Share sum{{{}, region, share.site.operation}, total(only_if(is_needed, share.values))};
  if (setting_.can_fail(Expr(&node)))
    sum.site.guard =
        guards_.under(region, total({both(is_needed, literal(Type::Bool, 1))}).front(), true);
  return sum;
}

/// One for each context.
std::vector<Adjoints::Share> Adjoints::merged(const Node& node, std::vector<Share> shares) {
  const auto merge = [&] {
    std::map<Context, std::vector<Guard>> guards;
    std::map<Site, Exprs> by_site;
    for (const Share& share : shares) {
      guards[share.site.context].push_back(share.site.guard);
      by_site[share.site] = plus(by_site[share.site], share.values);
    }
    shares.clear();
    for (const auto& [site, values] : by_site) {
      if (shares.empty() || shares.back().site.context != site.context)
        shares.push_back({site.under(guards_.joined(guards[site.context])), {}});
      shares.back().values =
          plus(shares.back().values, guards_.widened(values, site.guard, shares.back().site.guard));
    }
  };
  if (shares.size() > 1) merge();
  if ((node.as<Read>() != nullptr && (is_inside(node) || is_trip_)) || !context_of(node).empty())
    return shares;
  for (Share& share : shares)
    if (!share.site.context.empty()) share = summed_up(node, share);
  merge();
  return shares;
}

/// Of a scalar at which the sweep stopped. It has no values if nothing reached it.
Adjoints::Share Adjoints::take_scalar(const Node& node) {
  if (!activity_.is_active(node) || !stopped_.contains(activity_.number(node)))
    return {{}, {Expr()}};
  return merged(node, stopped_.at(activity_.number(node)).shares).front();
}

void Adjoints::visit_scalar(const Node& node, const Share& share) {
  const Expr& adjoint = share.values.front();
  const auto only_leaf = [&](const Node& whole, int leaf) {
    return with_axis(Exprs(whole.signature.leaves.size()), leaf, adjoint);
  };
  std::visit(Overloaded{
      [&](const OneOf<Apply, Loop> auto& x) { this->visit(node, x, share); },
      [&](const Require& x) { give(x.value, adjoint, share.site); },
      [&](const Project& x) { add(*x.loop, {share.site, only_leaf(*x.loop, x.leaf)}); },
      [&](const Read& x) {
        // Such a view's own adjoint would be as long as the view, however little of it is read.
        const bool is_repeated = x.array->is_nested || (is_trip_ && repeats_elements(*x.array));
        const Generate* view = is_repeated && !x.is_checked ? as_view(*x.array) : nullptr;
        if (view == nullptr) {
          add(*x.array, {share.site, only_leaf(*x.array, x.leaf), x.index});
        } else {
          give(activity_.substituted({view->element[x.leaf]}, view->space.index, x.index),
               {adjoint}, share.site);
        }
      },
      []<class F>(const F&)
        requires(!OneOf<F, Apply, Loop, Require, Project, Read>)
      { internal_error("this form passes no adjoint on"); },
      },
      node.form);
}

void Adjoints::visit(const Node& node, const Apply& form, const Share& share) {
  const Expr& adjoint = share.values.front();
  const Exprs& operands = form.operands;
  if (form.op == Op::Select) {
    // The arms' adjoints may end in different kernels, which must agree on which was chosen.
    const auto* hint = operands[0]->as<Apply>();
    const Expr& condition =
        hint != nullptr && hint->op == Op::Shortcut ? hint->operands[0] : operands[0];
    for (const bool arm : {true, false})
      give(operands[arm ? 1 : 2], adjoint,
           share.site.under(guards_.under(share.site.guard, condition, arm)));
    return;
  }
  for (std::size_t k = 0; k != operands.size(); ++k) {
    if (!varies_with(node, k) || !activity_.is_active(*operands[k])) continue;
    give(operands[k], times_slope(setting_, node, activity_.value_of(node), k, adjoint),
         share.site);
  }
}

/// The loops that are left have few inputs, so they run once more with a tangent for each.
void Adjoints::visit(const Node& node, const Loop& form, const Share& share) {
  Exprs inputs;
  for (const Node* input : active_inputs(activity_, node)) {
    ensure(!input->is_array(), "a loop that reads a varying array has become a recurrence");
    inputs.push_back(Expr(input));
  }
  const std::vector<const Node*> step =
      nodes_inside(binders_of(node), nodes_of(joined<Expr>(form.state, form.next)));
  std::vector<Tangents> directions(inputs.size(), Tangents(setting_, activity_));
  std::vector<const Tangents*> all;
  for (Tangents& along : directions) {
    const Expr& input = inputs[all.size()];
    along.set(input, number(slope_type(input->type()), 1));
    along.derive(step);
    all.push_back(&along);
  }
  const std::vector<Exprs> slopes = loop_tangents(form, all);

  const Expr has_trip =
      form.first < form.limit && substitute({form.test}, joined<Expr>(form.state, {form.counter}),
                                            joined(form.initial, {form.first}))
                                     .front();
  for (std::size_t k = 0; k != slopes.size(); ++k) {
    const Expr& input = inputs[k];
    Expr total;
    for (std::size_t leaf = 0; leaf != share.values.size(); ++leaf) {
      if (is_zero(share.values[leaf]) || is_zero(slopes[k][leaf])) continue;
      total = plus(total,
                   convert(slope_type(input->type()), chain(share.values[leaf], slopes[k][leaf])));
    }
    const bool is_sure = std::ranges::count(form.initial, input.get(), &Handle::get) != 0 ||
                         !setting_.can_fail(input);
    give(input, total,
         is_sure ? share.site : share.site.under(guards_.under(share.site.guard, has_trip, true)));
  }
}

Exprs Adjoints::pull(const Exprs& code, const Exprs& adjoints, const Exprs& variables) {
  Adjoints inner(setting_, activity_, nodes_of(variables));
  inner.give(code, adjoints, {});
  inner.sweep();
  Exprs pulled;
  for (const Expr& variable : variables) {
    const Share share = inner.take_scalar(*variable);
    pulled.push_back(inner.guards_.widened(share.values, share.site.guard, Guards::always).front());
  }
  return pulled;
}

} // namespace weft::ir
