// A deposit is first summed over the axes that its index does not use, by a fold: that is the
// adjoint of a broadcast, and of a matrix product. Each element then gathers from the points that
// read it (preimage.cpp), so there are no atomics, and all deposits share one map.
//
// What is left is scattered: an index that depends on data, and a small part of an array that
// already has an adjoint, which is then updated in place.
#include "dsl/src/derivative/deposits.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "dsl/src/derivative/preimage.hpp"
#include "dsl/src/derivative/slopes.hpp"

namespace weft::ir {

using namespace detail;

namespace {

/// Each would otherwise cost a test at every element.
constexpr std::ptrdiff_t most_sparse_gathers = 8;
/// A window this short is slid, even if the other index should be shorter.
constexpr std::int64_t short_window = 64;

const Apply* applies(const Expr& expr, Op op) {
  const auto* form = is_zero(expr) ? nullptr : expr->as<Apply>();
  return form != nullptr && form->op == op ? form : nullptr;
}

/// The first node under `roots` that `matches`, among those that depend on the domain.
const Node* find_in(const Exprs& roots, const Space& domain,
                    const std::function<bool(const Node&)>& matches) {
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending;
  const auto reach = [&](const Node& node) {
    if (depends_on_any(node, domain.index) && seen.insert(&node).second) pending.push_back(&node);
  };
  for (const Expr& root : roots) reach(*root);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (matches(node)) return &node;
    const auto* read = node.as<Read>();
    if (read == nullptr || read->array->is_nested) for_each_operand(node, reach);
  }
  return nullptr;
}

/// All its code in one list, and back.
Exprs code_of(const Deposit& deposit) {
  return joined(joined(deposit.index, deposit.values), {deposit.guard});
}
void set_code(Deposit& deposit, const Exprs& code) {
  const auto values = code.begin() + std::ssize(deposit.index);
  deposit = {deposit.origin,
             deposit.domain,
             code.back(),
             {code.begin(), values},
             {values, code.end() - 1}};
}

/// An index that stands for several merged axes becomes those axes again.
void split_merged_axes(Setting& setting, Deposit& deposit) {
  for (Space& domain = deposit.domain;;) {
    std::ptrdiff_t axis = 0;
    const Node* found = find_in(deposit.index, domain, [&](const Node& node) {
      const auto* digit = node.as<Unravel>();
      if (digit == nullptr) return false;
      axis = std::ranges::find(domain.index, digit->position.get(), &Handle::get) -
             domain.index.begin();
      const auto is_fixed = [&](const Expr& extent) {
        return !depends_on_any(*extent, domain.index);
      };
      return axis != std::ssize(domain.index) && std::ranges::all_of(digit->extents, is_fixed) &&
             setting.are_equal(domain.extents[axis], product_of(digit->extents));
    });
    if (found == nullptr) return;
    const Space digits = space_over(std::get<Unravel>(found->form).extents);
    const Expr position = position_in(digits);
    Rewriter rewriter({}, [&](const Node& /*original*/, Handle copy) -> Handle {
      const auto* digit = copy->as<Unravel>();
      const bool is_own = digit != nullptr && digit->position.get() == position.get() &&
                          setting.are_equal(digit->extents, digits.extents);
      return is_own ? Handle(digits.index[digit->axis]) : std::move(copy);
    });
    rewriter.replace(*domain.index[axis], position);
    Exprs code = code_of(deposit);
    for (Expr& each : code)
      if (!is_zero(each)) each = rewriter(each);
    Space split{rewriter(domain.extents), domain.index};
    for (const auto part : {&Space::extents, &Space::index})
      (split.*part)
          .insert((split.*part).erase((split.*part).begin() + axis), (digits.*part).begin(),
                  (digits.*part).end());
    set_code(deposit, code);
    domain = std::move(split);
  }
}

/// The axes that the index uses, and those that their extents do.
Mask used_axes(const Deposit& deposit) {
  return needed_leaves(deposit.index, {deposit.domain.index}, deposit.domain.extents);
}

bool has_nested_extents(const Space& domain) {
  return std::ranges::any_of(domain.extents, [](const Expr& extent) { return extent->is_nested; });
}

Mask negated(Mask mask) {
  mask.flip();
  return mask;
}

bool is_loop(const Node& node) { return node.as<Loop>() != nullptr || node.as<Fold>() != nullptr; }

bool is_costly(const Expr& value, const Space& domain) {
  constexpr int most_nodes = 12;
  int nodes = 0;
  return find_in({value}, domain, [&](const Node& node) {
           const auto* form = node.as<Apply>();
           nodes += node.as<Variable>() == nullptr ? 1 : 0;
           return nodes > most_nodes || is_loop(node) ||
                  (form != nullptr && is_library_call(form->op));
         }) != nullptr;
}

/// `value`, with `replace` applied to the costly factor that cheap ones only scale.
Expr with_core(const Expr& value, const Space& domain,
               const std::function<Expr(const Expr&)>& replace, int depth = 4) {
  if (is_zero(value) || !is_costly(value, domain)) return value;
  const auto core_of = [&](const Expr& part) {
    return with_core(part, domain, replace, depth - 1);
  };
  if (depth == 0) return replace(value);
  if (const Apply* negation = applies(value, Op::Neg)) return -core_of(negation->operands[0]);
  const Apply* product = applies(value, Op::Chain);
  if (product == nullptr || is_costly(product->operands[1], domain) ||
      !is_costly(product->operands[0], domain))
    return replace(value);
  return chain(core_of(product->operands[0]), product->operands[1]);
}

/// The taps of a stencil would each compute the whole element again, at their own points. So the
/// costly parts become an array. So do those of a window, if they have a loop that its points
/// share.
void share_costly_parts(const std::vector<Deposit*>& taps) {
  const Space domain = taps.front()->domain;
  Exprs cores;
  std::vector<Exprs> guards;
  const auto number_of = [&](const Expr& core) {
    return std::ranges::find(cores, core.get(), &Handle::get) - cores.begin();
  };
  for (const Deposit* tap : taps) {
    for (const Expr& value : tap->values) {
      with_core(value, domain, [&](const Expr& core) {
        if (number_of(core) == std::ssize(cores)) cores.push_back(core);
        guards.resize(cores.size());
        guards[number_of(core)].push_back(tap->guard);
        return core;
      });
    }
  }
  Exprs element;
  for (const Exprs& own : guards) {
    Expr any_tap = own.front();
    for (const Expr& guard : own)
      any_tap = is_zero(any_tap) || is_zero(guard) ? Expr() : any_tap || guard;
    element.push_back(only_if(any_tap, {cores[element.size()]}).front());
  }
  const Exprs shared = values_at(generated(taps.front()->origin, domain, element), domain.index);
  for (Deposit* tap : taps)
    for (Expr& value : tap->values)
      value = with_core(value, domain, [&](const Expr& core) { return shared[number_of(core)]; });
}

class Adder {
public:
  Adder(Setting& setting, Origin origin, const Exprs& extents)
      : setting_(setting), origin_(origin), target_(space_over(extents)) {}

  Leaves add(const std::vector<Leaves>& arrays, std::vector<Deposit> deposits) {
    for (const Leaves& array : arrays) add_array(array);
    std::map<std::vector<const Node*>, std::vector<Deposit*>> by_domain;
    for (Deposit& deposit : deposits) {
      split_merged_axes(setting_, deposit);
      if (!is_ragged(deposit.domain) && std::ranges::count(used_axes(deposit), false) == 0 &&
          !deposit.domain.index.empty())
        by_domain[nodes_of(deposit.domain.index)].push_back(&deposit);
    }
    for (const auto& [domain, taps] : by_domain)
      if (taps.size() > 1 || is_window_with_loop(*taps.front())) share_costly_parts(taps);

    std::vector<std::pair<Deposit, Preimage>> sparse;
    for (const Deposit& deposit : deposits) {
      const Deposit reduced = over_used_axes(deposit);
      std::optional<Preimage> found = preimage_of(reduced);
      if (!found) {
        scattered_.emplace_back(unless_empty(deposit, reduced), false);
      } else if (!found->is_window && found->is_sparse && found->candidates.index.empty()) {
        sparse.emplace_back(unless_empty(deposit, reduced), std::move(*found));
      } else {
        const Deposit safe =
            has_failing_test(reduced, *found) ? unless_empty(deposit, reduced) : reduced;
        found->is_window ? add_window(deposit, safe) : add_gather(safe, *found);
      }
    }
    const bool updates = !target_.index.empty() && ((terms_ == 1 && is_stored(only_)) ||
                                                    std::ssize(sparse) > most_sparse_gathers);
    for (const auto& [deposit, found] : sparse)
      updates ? void(scattered_.emplace_back(deposit, true)) : add_gather(deposit, found);

    Leaves total = terms_ == 1 && !only_.empty() ? only_ : generated(origin_, target_, sum_);
    for (const auto& [deposit, is_unique] : scattered_) total = scatter(total, deposit, is_unique);
    return total;
  }

private:
  static bool is_stored(const Leaves& leaves) {
    return std::ranges::any_of(leaves, [](const Leaf& leaf) {
      return !is_zero(leaf) && leaf.array->as<Generate>() == nullptr;
    });
  }

  void add_array(const Leaves& array) {
    add_values(values_at(array, target_.index));
    only_ = array;
  }
  void add_values(const Exprs& values) {
    sum_ = plus(sum_, values);
    ++terms_;
  }

  /// An offset that could fail is valid only at the domain's points, which it is needed to find.
  std::optional<Preimage> preimage_of(const Deposit& deposit, Sliding sliding = Sliding::Later) {
    std::optional<Preimage> found =
        find_preimage(setting_, deposit.domain, deposit.index, target_, sliding);
    const auto can_fail = [&](const Expr& value) {
      return setting_.can_fail(setting_.unchecked(value));
    };
    return found && std::ranges::none_of(joined(found->point, found->needed), can_fail)
               ? found
               : std::nullopt;
  }

  bool is_window_with_loop(const Deposit& deposit) {
    if (find_in(picked(deposit.values, present_in(deposit.values)), deposit.domain, is_loop) ==
        nullptr)
      return false;
    const std::optional<Preimage> found = preimage_of(deposit);
    return found && found->is_window;
  }

  /// Summed over the others. The guard keeps what it says of these, as it may protect the index.
  Deposit over_used_axes(const Deposit& deposit) {
    const Mask is_used = used_axes(deposit);
    const Space over = picked(deposit.domain, negated(is_used));
    if (over.index.empty()) return deposit;
    Deposit reduced{deposit.origin, picked(deposit.domain, is_used), deposit.guard, deposit.index,
                    only_if(deposit.guard, deposit.values)};
    const auto is_plain = [](const Expr& index) { return index->as<Variable>() != nullptr; };
    if (std::ranges::all_of(deposit.index, is_plain) && fits(reduced)) {
      reduced.guard = {};
    } else if (!is_zero(deposit.guard) && depends_on_any(*deposit.guard, over.index)) {
      reduced.guard = summed(setting_, origin_, over, {deposit.guard}).front();
    }
    if (is_ragged(deposit.domain)) {
      reduced.domain = picked(with_guarded_extents(deposit.domain, is_used), is_used);
      reduced.values = summed(setting_, origin_, over, reduced.values);
      return reduced;
    }
    const Space kept = in_order_of_use(reduced);
    // The last axes stay last, so that they are unrolled and vectorised as in the function.
    const auto trailing =
        std::ranges::find(is_used.rbegin(), is_used.rend(), false) - is_used.rbegin();
    reduced.values = values_at(
        folded(deposit.origin, kept, over, reduced.values, static_cast<int>(trailing)), kept.index);
    return reduced;
  }

  /// An extent that could fail was evaluated only if the unused axes before it had a point.
  Space with_guarded_extents(Space domain, const Mask& is_used) {
    Space unused;
    for (std::size_t axis = 0; axis != is_used.size(); ++axis) {
      Expr& extent = domain.extents[axis];
      if (!is_used[axis]) {
        unused = joined(unused, {{extent}, {domain.index[axis]}});
      } else if (!unused.index.empty() && extent->is_nested && setting_.can_fail(extent)) {
        extent =
            pick(summed(setting_, origin_, unused, {literal(Type::Bool, 1)}).front(), extent, 0);
      }
    }
    return domain;
  }

  bool has_failing_test(const Deposit& deposit, const Preimage& found) {
    return (!is_zero(deposit.guard) && setting_.can_fail(deposit.guard)) ||
           std::ranges::any_of(found.conditions, &Preimage::Condition::can_fail);
  }

  /// Where there was nothing to sum over, neither the guard nor the index was ever evaluated.
  Deposit unless_empty(const Deposit& whole, Deposit reduced) {
    const Space over = picked(whole.domain, negated(used_axes(whole)));
    if (over.index.empty()) return reduced;
    const Expr has_terms = summed(setting_, origin_, over, {literal(Type::Bool, 1)}).front();
    reduced.guard = both(has_terms, reduced.guard);
    return reduced;
  }

  /// Whether each index is an axis of the domain that is no longer than the array's.
  bool fits(const Deposit& deposit) {
    const auto& [extents, index] = deposit.domain;
    for (std::size_t axis = 0; axis != deposit.index.size(); ++axis) {
      const auto own = std::ranges::find(index, deposit.index[axis].get(), &Handle::get);
      if (own == index.end() ||
          !setting_.is_at_most(extents[own - index.begin()], target_.extents[axis]))
        return false;
    }
    return true;
  }

  static Space in_order_of_use(const Deposit& deposit) {
    Space ordered;
    for (const Expr& index : deposit.index) {
      for (std::size_t axis = 0; axis != deposit.domain.index.size(); ++axis) {
        const Expr& own = deposit.domain.index[axis];
        if (depends_on(*index, *own) &&
            std::ranges::count(ordered.index, own.get(), &Handle::get) == 0)
          ordered = joined(ordered, {{deposit.domain.extents[axis]}, {own}});
      }
    }
    return ordered;
  }

  /// A product's factors each get only the conditions that they need, so that neither comes to
  /// depend on the other's indices.
  static Expr under_conditions(const Expr& value, const Deposit& deposit, const Preimage& found) {
    const auto guarded = [&](const Expr& factor, const std::function<bool(const Expr&)>& needs) {
      // The guard needs the point to be in the domain, and the index needs the guard.
      Expr before;
      Expr after = deposit.guard;
      for (const auto& [holds, about, can_fail] : found.conditions) {
        Expr& all = can_fail ? after : before;
        if (needs(about)) all = both(all, holds);
      }
      return only_if(both(before, after), {factor}).front();
    };
    const Apply* product = applies(value, Op::Chain);
    const auto is_general = [](const Preimage::Condition& each) { return is_zero(each.about); };
    if (product == nullptr || !found.is_window || !is_zero(deposit.guard) ||
        std::ranges::any_of(found.conditions, is_general))
      return guarded(value, [](const Expr&) { return true; });
    const Expr& a = product->operands[0];
    const Expr& b = product->operands[1];
    return chain(guarded(a,
                         [&](const Expr& about) {
                           return depends_on(*a, *about) || !depends_on(*b, *about);
                         }),
                 guarded(b, [&](const Expr& about) { return depends_on(*b, *about); }));
  }

  /// In terms of the target's index and the candidate.
  static Exprs values_for(const Deposit& deposit, const Preimage& found) {
    Exprs values = deposit.values;
    for (Expr& value : values) value = under_conditions(value, deposit, found);
    const bool is_inside = found.conditions.empty() && !has_nested_extents(deposit.domain);
    return (is_inside ? moved : moved_with_checks)(values, deposit.domain.index, found.point);
  }

  /// The array that the values are, if they only read one at the target's index.
  Leaves array_behind(const Exprs& values) {
    Leaves leaves;
    for (const Expr& value : values) {
      const auto* read = is_zero(value) ? nullptr : value->as<Read>();
      if (!is_zero(value) && (read == nullptr || nodes_of(read->index) != nodes_of(target_.index) ||
                              depends_on_any(*read->array, target_.index) ||
                              !setting_.are_equal(extents_of(read->array), target_.extents)))
        return {};
      leaves.push_back(read != nullptr ? Leaf{read->array, read->leaf} : Leaf{});
    }
    return leaves;
  }

  void add_gather(const Deposit& deposit, const Preimage& found) {
    const Exprs each = values_for(deposit, found);
    Exprs values = summed(setting_, origin_, {found.needed, found.candidates.index}, each);
    if (!is_zero(found.is_interior)) {
      const Exprs first =
          found.interior_point.empty() || has_nested_extents(deposit.domain)
              ? moved(each, found.candidates.index, zeros(types_of(found.candidates.index)))
              : moved(only_if(deposit.guard, deposit.values), deposit.domain.index,
                      found.interior_point);
      for (std::size_t k = 0; k != values.size(); ++k)
        if (!is_zero(values[k])) values[k] = pick(found.is_interior, first[k], values[k]);
    }
    add_values(values);
    only_ = array_behind(values);
  }

  /// One fold takes the window and the unused axes together, so a convolution's adjoint is one
  /// again. The window is the shorter of the two indices, which may be known only in the run.
  ///
  /// With a stride that fold is no contraction, as the weights would depend on the position. A
  /// short window is then summed over the unused axes first, which is one, and gathers from that.
  void add_window(const Deposit& whole, const Deposit& reduced) {
    const auto window = preimage_of(reduced);
    if (!window) internal_error("the index had a preimage");
    const bool is_short =
        setting_.integer(product_of(window->candidates.extents)).value_or(INT64_MAX) <=
        short_window;
    const bool is_one_fold =
        !(is_short && window->is_strided) && !is_ragged(whole.domain) && preimage_of(whole);
    const Deposit& deposit = is_one_fold ? whole : reduced;
    const auto later = preimage_of(deposit);
    const auto earlier = preimage_of(deposit, Sliding::Earlier);
    if (!later) internal_error("the index had a preimage");
    // A factor lacks the other's conditions, so only this stops it where the domain is empty.
    const bool can_fail = std::ranges::any_of(deposit.values, [&](const Expr& value) {
      return !is_zero(value) && setting_.can_fail(value);
    });
    const auto slid = [&](const Preimage& found) {
      Space over = found.candidates;
      if (can_fail && !over.index.empty() && !is_ragged(deposit.domain))
        over.extents.front() =
            pick(product_of(deposit.domain.extents) > 0, over.extents.front(), 0);
      return folded(deposit.origin, target_, over, values_for(deposit, found));
    };
    const Leaves usual = slid(*later);
    if (!earlier || earlier->candidates.index.empty() || is_short) {
      add_array(usual);
      return;
    }
    const Mask mask = present_in(usual);
    const Expr is_usual =
        product_of(later->candidates.extents) <= product_of(earlier->candidates.extents);
    add_array(spread_out(branch(origin_, is_usual, {picked(usual, mask).front().array},
                                {picked(slid(*earlier), mask).front().array})
                             .front(),
                         mask));
  }

  Leaves scatter(Leaves total, Deposit deposit, bool is_unique) {
    Exprs code = code_of(deposit);
    const Space domain = flattened(origin_, deposit.domain, code);
    set_code(deposit, code);
    total.resize(deposit.values.size());
    const Mask mask = either(present_in(total), present_in(deposit.values));
    Types types;
    for (std::size_t k = 0; k != mask.size(); ++k) {
      if (mask[k])
        types.push_back(is_zero(total[k]) ? deposit.values[k]->type()
                                          : total[k].array->signature.leaves[total[k].number]);
    }
    const ArrayExpr start = packed(origin_, picked(total, mask), types, target_.extents);
    const Space bins = space_over(extents_of(start));
    const Permute form{{bins, element_in(bins, start)},
                       domain,
                       filled(picked(only_if(deposit.guard, deposit.values), mask), types),
                       is_zero(deposit.guard) ? literal(Type::Bool, 1) : deposit.guard,
                       deposit.index,
                       leafwise(Op::Add, types),
                       is_unique};
    return spread_out(rebound(make_array(start->signature, form, deposit.origin)), mask);
  }

  Setting& setting_;
  Origin origin_;
  Space target_;
  Exprs sum_;
  int terms_ = 0;
  Leaves only_; ///< The last term, if it is an array already.
  std::vector<std::pair<Deposit, bool>> scattered_;
};

} // namespace

Leaves add_up(Setting& setting, Origin origin, const Exprs& extents,
              const std::vector<Leaves>& arrays, std::vector<Deposit> deposits) {
  return Adder(setting, origin, extents).add(arrays, std::move(deposits));
}

} // namespace weft::ir
