#include "dsl/src/derivative/guards.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace weft::ir {

using namespace detail;

Guards::Guard Guards::under(Guard parent, const Expr& condition, bool is_true, Kind kind) {
  const auto* constant = condition->as<Constant>();
  if (constant != nullptr && constant->role == Constant::Role::Literal &&
      (constant->value != 0) == is_true)
    return parent;
  const auto [entry, is_new] =
      known_.try_emplace({parent, condition.get(), is_true, kind}, nodes_.size());
  if (is_new) {
    nodes_.push_back({parent, kind == Kind::Region ? nodes_.size() : region_of(parent),
                      nodes_[parent].depth + 1, condition, is_true});
  }
  return entry->second;
}

Guards::Guard Guards::common(Guard a, Guard b) const {
  // A parent comes before its children.
  while (a != b && a != always && b != always) a > b ? a = nodes_[a].parent : b = nodes_[b].parent;
  return std::min(a, b);
}

/// The two arms of one condition make its parent. What is left over is joined by `||`.
Guards::Guard Guards::joined(const std::vector<Guard>& guards) {
  std::set<Guard> pending(guards.begin(), guards.end());
  std::set<Guard> apart;
  while (!pending.empty() && !pending.contains(always)) {
    const Guard last = pending.extract(std::prev(pending.end())).value();
    const Node& own = nodes_[last];
    const auto other = known_.find({own.parent, own.condition.get(), !own.is_true,
                                    own.region == last ? Kind::Region : Kind::Scalar});
    if (other != known_.end() && apart.erase(other->second) != 0) {
      pending.insert(own.parent);
    } else {
      apart.insert(last);
    }
  }
  if (!pending.empty()) return always;
  Guard top = *apart.begin();
  for (const Guard guard : apart) top = common(top, guard);
  if (apart.contains(top)) return top;

  const auto [entry, is_new] = joins_.try_emplace({apart.begin(), apart.end()});
  if (!is_new) return entry->second;
  Expr either;
  for (const Guard guard : apart)
    either = either.get() == nullptr ? holds(guard, top) : either || holds(guard, top);
  const bool are_regions =
      std::ranges::all_of(apart, [&](Guard guard) { return region_of(guard) > top; });
  return entry->second = under(top, either, true, are_regions ? Kind::Region : Kind::Scalar);
}

Guards::Guard Guards::without(Guard guard, const Exprs& variables) const {
  for (Guard each = guard; each != always; each = nodes_[each].parent)
    if (depends_on_any(*nodes_[each].condition, variables)) guard = nodes_[each].parent;
  return guard;
}

Exprs Guards::in_branch(const Expr& condition, const Exprs& values) const {
  const Leaves chosen = leaves_from(values, [&](const Exprs& own) {
    return branch(origin_, condition, {generate(origin_, {}, own)},
                  {generate(origin_, {}, zeros(types_of(own)))})
        .front();
  });
  return values_at(chosen, {});
}

Expr Guards::holds(Guard guard, Guard above) {
  std::vector<Guard> path;
  for (Guard each = guard; each != above && !tests_.contains({each, above});
       each = nodes_[each].parent)
    path.push_back(each);
  for (const Guard each : std::views::reverse(path)) {
    const Node& own = nodes_[each];
    const Guard region = region_of(own.parent);
    // A condition may read arrays that only its region computes.
    tests_[{each, above}] =
        region > above
            ? in_branch(holds(region, above), {holds(each, region)}).front()
            : both(holds(own.parent, above), own.is_true ? own.condition : !own.condition);
  }
  return guard == above ? Expr() : tests_.at({guard, above});
}

Exprs Guards::widened(Exprs values, Guard guard, Guard wider) {
  const Guard top = common(guard, wider);
  const Guard region = region_of(guard);
  if (region <= top) return only_if(holds(guard, top), std::move(values));
  return in_branch(holds(region, top), only_if(holds(guard, region), std::move(values)));
}

} // namespace weft::ir
