#include "ranks/job/gather.hpp"

#include <bit>
#include <cstring>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"
#include "ranks/blueprint.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

bool is_used_by(const Exprs& code, const Node& variable) {
  return std::ranges::any_of(code, [&](const Expr& each) { return depends_on(*each, variable); });
}

/// Whether the inspector could not safely evaluate it where the job's own code would not.
bool has_loop(const Exprs& code, const Exprs& checked) {
  return std::ranges::any_of(code, [&, search = ir::Search()](const Expr& root) mutable {
    return search.finds(*root, [&](const Node& node, const ir::NodeVisitor& go_to) {
      if (node.is_array()) return node.is_nested;
      if (std::ranges::count(checked, &node, &Handle::get) == 0) ir::for_each_operand(node, go_to);
      return node.as<ir::Loop>() != nullptr;
    });
  });
}

/// The same values wherever the code does not fail, and anything elsewhere.
Exprs never_failing(const Exprs& code, const Exprs& checked) {
  const auto enters = [&](const Node& node) {
    return !node.is_array() && node.as<ir::Variable>() == nullptr &&
           std::ranges::count(checked, &node, &Handle::get) == 0;
  };
  return ir::Rewriter(enters, [](const Node& original, Handle copy) -> Handle {
    if (const auto* check = copy->as<ir::Require>()) return check->value;
    if (const auto* read = copy->as<ir::Read>(); read != nullptr && !read->index.empty()) {
      const Expr value =
          ir::make_scalar(copy->type(), ir::Read{read->array, read->leaf, read->index, true});
      return pick(is_inside(read->index, extents_of(read->array)), value, literal(copy->type(), 0));
    }
    // The job knows its own row by its node.
    const auto* form = copy->as<ir::Apply>();
    const bool is_same = form != nullptr && ir::nodes_of(form->operands) ==
                                                ir::nodes_of(original.as<ir::Apply>()->operands);
    return is_same ? Handle(&original) : std::move(copy);
  })(code);
}

/// Lists the distinct entries in order, and gives `set_slot` the place of each among them. A
/// negative one is not wanted.
template <class F>
std::vector<std::int64_t> list_distinct(std::span<const std::int64_t> entries, const F& set_slot) {
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t high = 0;
  for (const std::int64_t entry : entries) {
    if (entry >= 0) low = std::min(low, entry);
    high = std::max(high, entry);
  }
  std::vector<std::int64_t> distinct;
  const auto set_slots = [&](const auto& place_of) {
    for (std::size_t k = 0; k != entries.size(); ++k)
      set_slot(k, entries[k] < 0 ? -1 : place_of(entries[k]));
  };
  if (low > high || (high - low) / 64 > std::ssize(entries)) {
    std::ranges::copy_if(entries, std::back_inserter(distinct), [](auto x) { return x >= 0; });
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    set_slots(
        [&](std::int64_t x) { return std::ranges::lower_bound(distinct, x) - distinct.begin(); });
    return distinct;
  }
  // Where they are dense, a bit for each is several times quicker than sorting.
  struct Word {
    std::uint64_t bits = 0;
    std::int64_t before = 0;
  };
  std::vector<Word> words((high - low) / 64 + 1);
  const auto bit_of = [&](std::int64_t entry) { return std::uint64_t{1} << (entry - low) % 64; };
  for (const std::int64_t entry : entries)
    if (entry >= 0) words[(entry - low) / 64].bits |= bit_of(entry);
  for (std::int64_t first = low; Word & word : words) {
    word.before = std::ssize(distinct);
    for (std::uint64_t rest = word.bits; rest != 0; rest &= rest - 1)
      distinct.push_back(first + std::countr_zero(rest));
    first += 64;
  }
  set_slots([&](std::int64_t entry) {
    const Word& word = words[(entry - low) / 64];
    return word.before + std::popcount(word.bits & (bit_of(entry) - 1));
  });
  return distinct;
}

Exprs each_of(const Exprs& variables, const auto& f) {
  Exprs values;
  for (const Expr& variable : variables) values.push_back(f(variable));
  return values;
}

} // namespace

void GatherPlans::drop_stale() {
  std::erase_if(plans_, [](const auto& entry) {
    const auto& buffers = entry.second.buffers;
    return buffers.empty() || entry.first.first.use_count() == 1 ||
           std::ranges::any_of(buffers, &std::weak_ptr<ir::Buffer>::expired);
  });
}

std::shared_ptr<Gather> Gather::of(const Blueprint& blueprint, const ReadGroup& group,
                                   const Survey& survey, const Exprs& extents, const Rows& rows,
                                   Type slot_type) {
  const Exprs* index = group.only_index();
  if (index == nullptr) return nullptr;
  Parts parts{group.reads().front()->as<ir::Read>()->array, *index, {}};
  for (Exprs& key = parts.key; key.size() > 1 && key.back()->as<ir::Variable>() != nullptr;) {
    if (is_used_by(slice_of(key, 0, key.size() - 1), *key.back())) break;
    key.pop_back();
  }
  if (has_loop(parts.key, extents)) return nullptr;
  for (const Node* variable : survey.variables) {
    if (!is_used_by(parts.key, *variable)) continue;
    const auto counter = survey.counters.find(variable);
    if (counter == survey.counters.end()) return nullptr;
    const auto& [first, limit] = counter->second;
    if (first->is_nested || limit->is_nested || has_loop({first, limit}, extents)) return nullptr;
    parts.counters.emplace_back(variable);
  }
  // The walk met a space's variables last first.
  std::ranges::reverse(parts.counters);
  std::ranges::stable_partition(
      parts.counters, [&](const Expr& each) { return each.get() == rows.position.get(); });
  return std::make_shared<Gather>(blueprint, parts, survey.counters, extents, rows, slot_type);
}

Gather::Gather(const Blueprint& blueprint, const Parts& parts, const Counters& counters,
               Exprs extents, Rows rows, Type slot_type)
    : blueprint_(blueprint), source_(parts.source), key_(parts.key), counters_(parts.counters),
      starts_(each_of(counters_, [&](const Expr& each) { return counters.at(each.get()).first; })),
      lengths_(each_of(counters_,
                       [&](const Expr& each) {
                         const auto& [first, limit] = counters.at(each.get());
                         return greatest(limit - first, 0);
                       })),
      extents_(std::move(extents)), rows_(std::move(rows)), slot_type_(slot_type),
      lookups_(lengths_, counters, rows_),
      block_(array_parameter(types_of(source_),
                             source_->signature.rank + 1 - static_cast<int>(key_.size()))) {
  for (std::size_t k = 0; k != counters_.size(); ++k)
    slot_index_.push_back(counters_[k] - starts_[k]);
}

double Gather::count_lookups(Range rows, const Bounds::Numbers& numbers) const {
  double count = 1;
  for (const Intervals& length : lookups_.over(rows, numbers))
    count *= length.empty() ? 0 : static_cast<double>(length.back().high);
  return count;
}

Job& Gather::inspector() {
  if (inspector_) return *inspector_;
  Exprs key = key_;
  for (std::size_t k = 0; k != counters_.size(); ++k) {
    if (starts_[k].get() != index_literal(0).get())
      key = ir::substitute(key, {counters_[k]}, {counters_[k] + starts_[k]});
  }
  key = never_failing(key, extents_);
  const Exprs shape = slice_of(blueprint_.extents_of(source_), 0, key.size());
  const Expr entry = pick(is_inside(key, shape), ravel(key, shape), -1);
  return inspector_.emplace(
      blueprint_,
      ArrayExprs{generate({"gather"}, {never_failing(lengths_, extents_), counters_}, {entry})},
      joined(extents_, shape), rows_);
}

Job& Gather::server() {
  if (server_) return *server_;
  const Space space = space_over(with_axis(detail::extents_of(block_), 0, detail::size_of(asked_)));
  const Expr entry = read_inside(asked_, {space.index.front()}).front() - first_entry_;
  const Exprs element = read_inside(block_, with_axis(space.index, 0, entry));
  return server_.emplace(blueprint_, ArrayExprs{generate({"gather"}, space, element)}, Exprs());
}

bool Gather::note_inputs(Context& context, GatherPlan& plan, const Held& source,
                         const Share& share) {
  const Survey& survey = inspector().survey();
  ir::Key numbers;
  numbers.add_lists(share.cut, source.cut, source.extents);
  for (const Expr& scalar : survey.scalars) numbers.add(context.bits(scalar));
  std::vector<std::weak_ptr<ir::Buffer>> buffers;
  for (const Node* node : survey.sources) {
    const Held& array = context.array(*node);
    numbers.add_lists(array.extents, array.cut, array.on_host);
    if (!array.local) continue;
    // What is borrowed may have changed, so it counts as gone.
    for (const auto& leaf : array.local->leaves)
      buffers.emplace_back(leaf->is_borrowed() ? nullptr : leaf);
  }
  const auto is_same = [](const auto& a, const auto& b) {
    return !a.expired() && a.lock() == b.lock();
  };
  const bool holds =
      plan.numbers == numbers.view() && std::ranges::equal(plan.buffers, buffers, is_same);
  plan.numbers = numbers.view();
  plan.buffers = std::move(buffers);
  return holds;
}

void Gather::inspect(Context& context, GatherPlan& plan, const Cut& owners, const Share& share) {
  Team& team = context.team();
  plan.slots.reset();
  StoragePtr entries = inspector().run(context, share).front();
  bool is_same = plan.owners == owners;
  team.attempt([&] {
    if (!entries)
      entries = empty_storage({Type::I64}, Extents(std::max<std::size_t>(counters_.size(), 1)));
    void* slots = nullptr;
    plan.slots = allocate_storage({slot_type_}, entries->extents, entries->size, {&slots, 1});
    std::vector<std::int64_t> wanted =
        list_distinct({static_cast<const std::int64_t*>(host_data(*entries, 0)),
                       static_cast<std::size_t>(entries->size)},
                      [&](std::size_t k, std::int64_t slot) {
                        if (slot_type_ == Type::I32)
                          static_cast<std::int32_t*>(slots)[k] = static_cast<std::int32_t>(slot);
                        if (slot_type_ == Type::I64) static_cast<std::int64_t*>(slots)[k] = slot;
                      });
    is_same &= wanted == plan.wanted;
    plan.wanted = std::move(wanted);
  });
  entries.reset();
  const std::vector<std::int64_t> generations = team.agree_on(is_same ? plan.generation : 0);
  if (plan.generation != 0 && std::ranges::count(generations, plan.generation) == team.size())
    return;

  plan.owners = owners;
  plan.wanted_of.clear();
  const auto place_of = [&](std::int64_t entry) {
    return std::ranges::lower_bound(plan.wanted, entry) - plan.wanted.begin();
  };
  for (const auto& [first, limit] : owners)
    plan.wanted_of.push_back({place_of(first), place_of(limit)});
  Held wanted{{Type::I64}, {std::ssize(plan.wanted)}};
  team.attempt([&] { wanted.local = storage_of(plan.wanted); });
  plan.asked = all_to_all(team, wanted, plan.wanted_of);
  plan.generation = context.gather_plans().next_generation();
}

LocalProgram::Operand Gather::table(Context& context, const Held& source, const Share& share,
                                    std::size_t round) {
  Team& team = context.team();
  if (team.story() != nullptr) {
    tell_exchange(team, source.bytes() * (team.size() - 1),
                  "the entries of " + name_of(*source_) +
                      " that each rank looks up, and their positions whenever those change");
    return {};
  }
  const auto rest = source.extents.begin() + std::ssize(key_);
  const Cut owners = scaled(source.cut, size_of(Extents(source.extents.begin() + 1, rest)));
  GatherPlan& plan = context.gather_plans().plan_for(shared_from_this(), round);
  const bool holds = note_inputs(context, plan, source, share);
  const std::vector<std::int64_t> generations = team.agree_on(holds ? plan.generation : 0);
  if (plan.generation == 0 || std::ranges::count(generations, plan.generation) != team.size())
    inspect(context, plan, owners, share);

  const Extents block = with_rows({rest - 1, source.extents.end()}, owners[team.rank()].size());
  context.bind(block_, {source.types, block, {}, reshaped(source.local, block)});
  context.bind(asked_, plan.asked.rows);
  context.bind(first_entry_, owners[team.rank()].first);
  const Held served{source.types,
                    with_rows(block, plan.asked.rows.extents.front()),
                    {},
                    server().run_whole(context).front()};
  context.free(*block_);
  return {all_to_all(team, served, plan.asked.parts, plan.wanted_of).local, {}, plan.slots};
}

} // namespace weft::ranks
