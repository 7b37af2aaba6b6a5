// From an array's shares to its adjoint.
//
// An array that depends on some indices has an adjoint for each of their values. The other axes of
// a share's site are its domain. Shares from an arm of a `Branch` are added under a branch of their
// own, as nothing of the arm may be computed unless it is chosen.
#include <algorithm>
#include <utility>

#include "dsl/src/derivative/adjoints.hpp"

namespace weft::ir {

using namespace detail;

namespace {

template <class List>
List difference(const List& all, const List& some) {
  List rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

} // namespace

/// Whether the share has one point for each element of the array.
bool Adjoints::covers(const Node& array, const Context& own, const Share& share) {
  const Space domain = space_of(difference(share.site.context, own));
  const auto is_among_domain = [&](const Expr& index, const Expr& extent) {
    const auto axis = std::ranges::find(domain.index, index.get(), &Handle::get);
    if (axis == domain.index.end() ||
        std::ranges::count(share.index, index.get(), &Handle::get) != 1)
      return false;
    const Expr& length = domain.extents[axis - domain.index.begin()];
    return setting_.are_equal(length, extent) ||
           setting_.are_equal(length, setting_.natural(extent));
  };
  return domain.index.size() == share.index.size() &&
         (!share.whole.empty() ||
          std::ranges::equal(share.index, extents_of(ArrayExpr(&array)), is_among_domain));
}

/// Under which the share needs the array, in terms of the array's own axes.
Adjoints::Guard Adjoints::guard_for(const Node& array, const Node& part, const Context& own,
                                    const Share& share) {
  const Guard guard = share.site.guard;
  if (!setting_.is_lazy(array)) return guards_.region_of(guard);
  const Space domain = space_of(difference(share.site.context, own));
  const Guard outer = guards_.without(guard, domain.index);
  if (array.as<Parameter>() != nullptr ||
      (outer == guard && (domain.index.empty() || covers(part, own, share))))
    return outer;
  const Exprs is_needed{both(guards_.holds(guard, outer), literal(Type::Bool, 1))};
  return guards_.under(outer, summed(setting_, setting_.call(), domain, is_needed).front(), true);
}

Adjoints::Site Adjoints::site_of(const Node& array, const std::vector<const Pending*>& parts) {
  const Context own = context_of(array);
  std::vector<Guard> guards;
  for (const Pending* part : parts)
    for (const Share& share : part->shares)
      guards.push_back(guard_for(array, *part->node, own, share));
  return {own, guards_.joined(guards), &array};
}

/// `start`, plus shares whose guards are all beneath the site's region.
Leaves Adjoints::add_shares(const Node& array, const Site& site,
                            const std::vector<const Share*>& shares, const Leaves& start) {
  const Origin origin = origin_of(shares.front()->site);
  const Exprs extents = extents_of(ArrayExpr(&array));
  std::vector<Leaves> arrays;
  if (any(present_in(start))) arrays.push_back(start);
  std::vector<Deposit> deposits;
  std::map<std::pair<Site, std::vector<const Node*>>, std::size_t> known;
  for (const Share* share : shares) {
    const Space domain = space_of(difference(share->site.context, site.context));
    const Expr guard =
        guards_.holds(share->site.guard, guards_.common(share->site.guard, site.guard));
    if (share->whole.empty()) {
      const auto [entry, is_new] =
          known.try_emplace({share->site, nodes_of(share->index)}, deposits.size());
      if (is_new) deposits.push_back({origin_of(share->site), domain, guard, share->index, {}});
      deposits[entry->second].values = plus(deposits[entry->second].values, share->values);
    } else if (domain.index.empty() && is_zero(guard)) {
      arrays.push_back(share->whole);
    } else {
      const Space each = space_over(extents);
      deposits.push_back({origin_of(share->site), joined(domain, each), guard, each.index,
                          checked_values_at(origin, share->whole, each.index)});
    }
  }
  Leaves total = add_up(setting_, origin, extents, arrays, std::move(deposits));
  total.resize(array.signature.leaves.size());
  return total;
}

Leaves Adjoints::adjoint_of(const Pending& array, const Site& site) {
  const Node& node = *array.node;
  std::map<Guard, std::vector<const Share*>> by_region;
  for (const Share& share : array.shares) {
    const Guard region = guards_.region_of(share.site.guard);
    by_region[region == guards_.region_of(site.guard) ? Guards::always : region].push_back(&share);
  }
  const Origin origin = setting_.origin_for(node);
  const Exprs extents = extents_of(ArrayExpr(&node));
  Leaves total(node.signature.leaves.size());
  for (const auto& [region, shares] : by_region) {
    if (region == Guards::always) {
      total = add_shares(node, site, shares, total);
      continue;
    }
    const Leaves more = add_shares(node, {site.context, region}, shares, total);
    const Mask mask = present_in(more);
    const auto arm = [&](const Leaves& leaves) -> ArrayExprs {
      return {packed(origin, picked(leaves, mask), slope_types(node.signature, mask), extents)};
    };
    if (any(mask))
      total = spread_out(branch(origin, guards_.holds(region, guards_.common(region, site.guard)),
                                arm(more), arm(total))
                             .front(),
                         mask);
  }
  return total;
}

/// Each term of a nested fold uses the fold's adjoint, in sums that run over other axes. So it
/// becomes an array over the axes around it, or it would be computed again for each term.
Leaves Adjoints::stored_outside(const Node& array, const Leaves& adjoint, const Site& site) {
  const Origin origin = setting_.origin_for(array);
  Space own = space_over(extents_of(ArrayExpr(&array)));
  for (Expr& extent : own.extents) extent = setting_.natural(extent);
  const Space whole = joined(space_of(site.context), own);
  if (is_ragged(whole) || std::ranges::any_of(own.extents, [&](const Expr& extent) {
        return setting_.can_fail(extent);
      }))
    return adjoint;
  const Expr guard = guards_.holds(site.guard, guards_.region_of(site.guard));
  const Leaves all = generated(origin, whole, only_if(guard, values_at(adjoint, own.index)));
  return generated(origin, own, values_at(all, whole.index));
}

/// It is the adjoint that the array would have if each read gave 1.
Leaves Adjoints::times_read(Pending array, const Site& site) {
  const Node& node = *array.node;
  const Mask is_active = activity_.leaves_of(node);
  const auto leaf = static_cast<int>(std::ranges::find(is_active, true) - is_active.begin());
  const Exprs one =
      with_axis(Exprs(is_active.size()), leaf, number(slope_type(node.signature.leaves[leaf]), 1));
  for (Share& share : array.shares) {
    if (share.whole.empty()) {
      share.values = one;
    } else {
      share.whole = generated(node.origin, space_over(extents_of(ArrayExpr(&node))), one);
    }
  }
  return {adjoint_of(array, site)[leaf]};
}

Adjoints::Site Adjoints::where_read(const Node& array, const Exprs& index, const Site& site) {
  const auto times = times_read_.find(&array);
  if (times == times_read_.end()) return site;
  return site.under(guards_.under(site.guard, values_at(times->second, index).front() > 0, true));
}

void Adjoints::visit_array(const Pending& array) {
  const Node& node = *array.node;
  if (const auto* part = node.as<Part>()) {
    parts_[part->whole.get()].push_back(array);
    pending_[activity_.number(*part->whole)].node = part->whole;
    return;
  }
  // A form may have several nodes for one part.
  std::map<std::size_t, Pending> parts;
  if (!node.signature.leaves.empty()) parts[0] = array;
  for (const Pending& each : parts_[&node]) {
    Pending& part = parts[std::get<Part>(each.node->form).number];
    part.node = each.node;
    part.shares.insert(part.shares.end(), each.shares.begin(), each.shares.end());
  }
  std::vector<const Pending*> all;
  for (const auto& [number, part] : parts) all.push_back(&part);
  const Site site = site_of(node, all);
  Parts adjoints(parts.rbegin()->first + 1);
  for (const auto& [number, part] : parts) adjoints[number] = adjoint_of(part, site);
  if (!site.context.empty() && node.as<Fold>() != nullptr)
    adjoints[0] = stored_outside(node, adjoints[0], site);
  // The adjoint may read the array, whose variables must then differ from those that are summed.
  const Handle swept = site.context.empty() ? array.node : activity_.rebound(array.node);
  // An element that is not read is not computed, and so cannot fail.
  if (node.is_nested && node.signature.rank > 0 && is_elementwise(node) &&
      setting_.has_failing_element(node) &&
      std::ranges::none_of(array.shares, [&](const Share& share) {
        return share.site.guard == site.guard && covers(node, site.context, share);
      }))
    times_read_[swept.get()] = times_read(array, site);
  std::visit([&](const auto& form) { this->visit(*swept, form, adjoints, site); }, swept->form);
}

Leaves Adjoints::take(const ArrayExpr& array) {
  sweep();
  if (!activity_.is_active(*array) || !stopped_.contains(activity_.number(*array)))
    return Leaves(array->signature.leaves.size());
  return adjoint_of(stopped_.at(activity_.number(*array)), {});
}

} // namespace weft::ir
