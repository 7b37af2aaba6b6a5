#include "ranks/job/job.hpp"

#include <weft/run_options.hpp>

#include "dsl/src/ir/notation.hpp"
#include "ranks/blueprint.hpp"
#include "ranks/job/gather.hpp"

namespace weft::ranks {
namespace {

using Operand = LocalProgram::Operand;

void add_to_key(ir::Key& key, const Bounds::Numbers& numbers) {
  for (const auto& number : numbers) key.add(number.has_value(), number.value_or(0));
}

std::vector<Held> sources_in(Context& context, const Survey& survey) {
  std::vector<Held> sources;
  for (const Node* source : survey.sources) sources.push_back(context.array(*source));
  return sources;
}

std::int64_t longest_in(const Cut& cut) { return std::ranges::max(extents_of(cut)); }

/// Why the ranks exchange parts of a source, as their needs show.
std::string reason_for(const Node& node, const Held& source, std::span<const Need> needs,
                       std::size_t number) {
  std::string what = "rows that other ranks have of ";
  for (const Need& need : needs) {
    const Extents extents = extents_of(need.box);
    if (need.source != number) continue;
    if (extents == source.extents) return "all of " + name_of(node) + ", which is read anywhere";
    if (extents != with_rows(source.extents, extents.front()))
      return "columns of " + name_of(node) + ", which is read across its rows";
    if (!(need.box.front() & source.cut[need.rank]).is_empty()) what = "the halo of ";
  }
  return what + name_of(node);
}

} // namespace

/// One run of the job.
class Job::Run {
public:
  Run(Job& job, Context& context, const Share& share, Operands operands)
      : job_(job), context_(context), team_(context.team()), share_(share),
        sources_(sources_in(context, job.survey_)),
        prepared_(job.prepare(context, share, sources_)), results_(job.results_.size()),
        operands_(operands) {
    for (const Expr& scalar : job.survey_.scalars) scalars_.push_back(context.bits(scalar));
  }

  std::vector<StoragePtr> run() && {
    team_.next_step();
    const Schedule& schedule = prepared_.schedule;
    if (!share_.result.empty() && schedule.piece_count != 1)
      results_.front() = blank(team_, detail::types_of(job_.results_.front()),
                               result_extents(share_.cut[team_.rank()]));
    if (team_.story() != nullptr) tell();
    for (const Schedule::Round& round : schedule.rounds) run_round(round);
    if (team_.is_idle()) results_.assign(results_.size(), nullptr);
    return std::move(results_);
  }

private:
  [[nodiscard]] Extents result_extents(Range rows) const {
    return with_rows(share_.result, rows.size() * share_.unit);
  }

  void tell() const {
    std::vector<Need> needs;
    for (const Schedule::Round& round : prepared_.schedule.rounds)
      needs.insert(needs.end(), round.needs.begin(), round.needs.end());
    for (std::size_t k = 0; k != sources_.size(); ++k) {
      const Node& node = *job_.survey_.sources[k];
      team_.story()->note_read(node);
      tell_exchange(team_, needs, k, sources_[k], reason_for(node, sources_[k], needs, k));
    }
    const LocalProgram& program = *prepared_.program;
    team_.story()->note_kernels(program.explain(team_.engine(), whole_bindings({0, share_.rows})));
  }

  [[nodiscard]] ir::Bindings whole_bindings(Range rows) const {
    return prepared_.program->bindings_for({scalars_, sources_, rows, prepared_.whole_operands});
  }

  void run_round(const Schedule::Round& round) {
    const std::vector<Way>& ways = prepared_.schedule.ways;
    std::vector<Operand> tables(ways.size());
    for (std::size_t group = 0; group != ways.size(); ++group) {
      if (ways[group].kind != Way::Kind::Gathered) continue;
      const Held& source = sources_[job_.groups_[group].source()];
      tables[group] = job_.gather_for(group, source)
                          ->table(context_, source, {round.cut, share_.rows},
                                  &round - prepared_.schedule.rounds.data());
    }
    Exchange exchange(team_);
    std::vector<std::optional<std::size_t>> numbers;
    for (const Need& need : round.needs)
      numbers.push_back(fetch(exchange, team_.rank(), need, sources_[need.source]));
    exchange.start();

    std::vector<StoragePtr> windows(numbers.size());
    // A lone launch may overwrite what is being sent.
    const bool overlaps = prepared_.schedule.piece_count > 1;
    const auto launch_each = [&](bool has_waited) {
      for (const Schedule::Piece& piece : round.pieces)
        if ((piece.waits || !overlaps) == has_waited)
          team_.attempt([&] { launch(round, piece, operands_for(piece, tables, windows)); });
    };
    launch_each(false);
    exchange.finish();
    for (std::size_t k = 0; k != numbers.size(); ++k)
      if (const auto number = numbers[k]) windows[k] = exchange.take_window(*number);
    launch_each(true);
  }

  [[nodiscard]] std::vector<Operand> operands_for(const Schedule::Piece& piece,
                                                  std::vector<Operand> operands,
                                                  const std::vector<StoragePtr>& windows) const {
    for (std::size_t group = 0; group != operands.size(); ++group) {
      const Held& source = sources_[job_.groups_[group].source()];
      const auto& [box, need] = piece.windows[group];
      const Way::Kind kind = prepared_.schedule.ways[group].kind;
      if (need) {
        operands[group] = {windows[*need], box};
      } else if (kind == Way::Kind::Aligned) {
        operands[group] = {view_of(source, box.front())};
      } else if (kind != Way::Kind::Gathered) {
        operands[group] = {source.local, box_of(source.extents)};
        if (source.is_cut()) operands[group].box.front() = source.cut[team_.rank()];
      }
    }
    return operands;
  }

  /// Where the rank's part of an array has its row of that number.
  [[nodiscard]] void* address_in(const ir::Storage& array, std::size_t leaf, Type type,
                                 std::int64_t row) const {
    return static_cast<char*>(team_.engine().resident(*array.leaves[leaf]).get()) +
           size_of(with_rows(array.extents, row)) * ir::bytes_of(type);
  }

  [[nodiscard]] StoragePtr view_of(const Held& source, Range rows) const {
    const Range own = source.cut[team_.rank()];
    if (rows == own) return source.local;
    const Extents extents = with_rows(source.extents, rows.size());
    ir::Storage view{extents, size_of(extents), {}};
    if (view.size == 0) return empty_storage(source.types, extents);
    for (std::size_t leaf = 0; leaf != source.types.size(); ++leaf) {
      const Type type = source.types[leaf];
      const ir::Buffer::Borrowed memory{
          address_in(*source.local, leaf, type, rows.first - own.first), team_.engine().device()};
      view.leaves.push_back(std::make_shared<ir::Buffer>(memory, ir::bytes_for(type, view.size)));
    }
    return std::make_shared<ir::Storage>(std::move(view));
  }

  [[nodiscard]] std::vector<ir::Destination> destinations_for(Range rows) const {
    std::vector<ir::Destination> destinations;
    const std::int64_t size = size_of(result_extents(rows));
    const std::int64_t row = (rows.first - share_.cut[team_.rank()].first) * share_.unit;
    for (const Type type : job_.results_.front()->signature.leaves) {
      destinations.push_back({address_in(*results_.front(), destinations.size(), type, row),
                              team_.engine().device(), size, ir::bytes_for(type, size)});
    }
    return destinations;
  }

  /// A view does not hold its memory, so its source stays.
  void give_up_sources(ir::Bindings& bindings) {
    const auto is_view = [](const StoragePtr& array) { return array->leaves[0]->is_borrowed(); };
    if (std::ranges::any_of(bindings.arrays, is_view)) return;
    for (Held& source : sources_) source.local.reset();
    operands_ == Operands::ReleaseAll ? context_.release_operands() : context_.release_bound();
    for (std::uint32_t k = 0; k != bindings.arrays.size(); ++k)
      if (bindings.arrays[k].use_count() == 1) bindings.given_up.push_back(k);
  }

  void launch(const Schedule::Round& round, const Schedule::Piece& piece,
              std::vector<Operand> operands) {
    LocalProgram& program = *prepared_.program;
    ir::Bindings bindings =
        program.bindings_for({scalars_, sources_, piece.rows, std::move(operands)});
    if (job_.function_) bindings.functions = {context_.bindings().functions[*job_.function_]};
    const ir::Bindings whole = whole_bindings(round.whole);
    // Stopping and progress belong to the run as a whole.
    RunOptions options;
    if (const RunOptions* given = team_.backend().run_options()) options.stream = given->stream;
    ir::Request request{.options = &options, .whole = &whole};
    if (prepared_.schedule.piece_count == 1) {
      if (operands_ != Operands::Keep && &round == &prepared_.schedule.rounds.back())
        give_up_sources(bindings);
      results_ = program.executable(team_.engine()).run(bindings, request);
      return;
    }
    const std::vector<ir::Destination> destinations = destinations_for(piece.rows);
    request.destinations = destinations;
    std::ignore = program.executable(team_.engine()).run(bindings, request);
  }

  Job& job_;
  Context& context_;
  Team& team_;
  const Share& share_;
  std::vector<Held> sources_;
  const Prepared& prepared_;
  std::vector<Bits> scalars_;
  std::vector<StoragePtr> results_;
  Operands operands_;
};

Job::Job(const Blueprint& blueprint, ArrayExprs results, const Exprs& extents, Rows rows)
    : blueprint_(blueprint), results_(std::move(results)), extents_(extents),
      rows_(std::move(rows)), survey_(blueprint, results_, extents, rows_),
      groups_(ReadGroup::all_in(survey_)), footprints_(groups_.size()) {}

Job::Job(Job&&) noexcept = default;
Job::~Job() = default;

std::vector<StoragePtr> Job::run(Context& context, const Share& share, Operands operands) {
  return Run(*this, context, share, operands).run();
}

std::vector<StoragePtr> Job::run_whole(Context& context, Operands operands) {
  return run(context, {Cut(context.team().size(), {0, 1}), 1}, operands);
}

double Job::repeated_bytes(Context& context, const Share& share) {
  return prepare(context, share, sources_in(context, survey_)).schedule.repeated_bytes;
}

const Footprint& Job::footprint_of(std::size_t group) {
  std::optional<Footprint>& footprint = footprints_[group];
  return footprint ? *footprint : footprint.emplace(groups_[group], survey_.counters, rows_);
}

Gather* Job::gather_for(std::size_t group, const Held& source) {
  const Type slot = std::in_range<std::int32_t>(size_of(source.extents)) ? Type::I32 : Type::I64;
  const auto [entry, is_new] = gathers_.try_emplace({group, slot});
  if (is_new)
    entry->second = Gather::of(blueprint_, groups_[group], survey_, extents_, rows_, slot);
  return entry->second.get();
}

std::vector<GroupFacts> Job::facts_of(Context& context, const std::vector<Held>& sources,
                                      ir::Key& key) {
  for (const Held& source : sources) {
    key.add(source.on_host.empty());
    key.add_lists(source.extents, source.cut);
  }
  std::vector<GroupFacts> facts;
  for (std::size_t group = 0; group != groups_.size(); ++group) {
    const std::size_t number = groups_[group].source();
    GroupFacts& each = facts.emplace_back(GroupFacts{.source = &sources[number], .number = number});
    each.is_own = !each.source->is_cut() && !blueprint_.has(*survey_.sources[number]);
    each.is_aligned = each.source->is_cut() && groups_[group].is_aligned(rows_);
    if (!each.source->is_cut() || each.is_aligned) continue;
    each.footprint = &footprint_of(group);
    each.numbers = each.footprint->numbers(context);
    for (const Bounds::Numbers& numbers : each.numbers) add_to_key(key, numbers);
  }
  return facts;
}

const Job::Prepared& Job::prepare(Context& context, const Share& share,
                                  const std::vector<Held>& sources) {
  ir::Key key;
  key.add(share.rows, share.unit, share.is_last_alone, share.runs_if_empty,
          context.team().story() != nullptr);
  key.add_lists(share.cut, share.result);
  std::vector<GroupFacts> facts = facts_of(context, sources, key);
  for (std::size_t group = 0; group != facts.size(); ++group) {
    const Gather* gather =
        facts[group].footprint != nullptr ? gather_for(group, *facts[group].source) : nullptr;
    if (gather == nullptr) continue;
    Bounds::Numbers numbers = gather->lookups().numbers(context);
    add_to_key(key, numbers);
    facts[group].lookups = [gather, numbers = std::move(numbers)](Range rows) {
      return gather->count_lookups(rows, numbers);
    };
  }
  if (prepared_.value && prepared_.key == key.view()) return *prepared_.value;

  Schedule schedule(context.team(), share, facts);
  std::vector<const Gather*> gathers(facts.size());
  for (std::size_t group = 0; group != facts.size(); ++group)
    if (schedule.ways[group].kind == Way::Kind::Gathered)
      gathers[group] = gather_for(group, *facts[group].source);
  LocalProgram& program = programs_
                              .try_emplace({schedule.ways, gathers}, results_, rows_, survey_,
                                           groups_, schedule.ways, gathers)
                              .first->second;
  prepared_.value.emplace(Prepared{std::move(schedule), &program, program.whole_operands(sources)});
  prepared_.key = key.view();
  return *prepared_.value;
}

Cut Job::cut_for(Context& context, std::int64_t rows, Following following) {
  ir::Key key;
  key.add(rows, following);
  const std::vector<Held> sources = sources_in(context, survey_);
  std::vector<GroupFacts> facts = facts_of(context, sources, key);
  if (cut_.value && cut_.key == key.view()) return *cut_.value;

  const auto position = [](const GroupFacts& group, std::int64_t row) {
    if (group.is_aligned) return row;
    const Intervals touched = group.footprint->on_axis(0, {row, row + 1}, group.numbers);
    return touched.empty() ? 0 : touched.front().low;
  };
  std::erase_if(facts, [&](const GroupFacts& group) {
    if (!group.source->is_cut()) return true;
    const auto differs = [&](std::int64_t row) {
      return position(group, row) != position(group, 0);
    };
    return rows > 1 && !differs(rows / 2) && !differs(rows - 1);
  });
  Cut cut = even_cut(rows, context.team().size());
  if (!facts.empty()) {
    const GroupFacts& leader = *std::ranges::max_element(facts, {}, [](const GroupFacts& group) {
      return std::pair(group.source->bytes(), group.is_aligned);
    });
    const Held& source = *leader.source;
    const bool is_loose = following == Following::Loosely;
    const Cut near = is_loose && source.extents.front() == rows
                         ? source.cut
                         : preimage(source.cut, rows, std::bind_front(position, leader));
    // A rank may get a little more than its part, as with padding.
    const std::int64_t part = std::max(longest_in(source.cut), longest_in(cut));
    const bool is_fair = longest_in(near) - part <= part / 4 + 2;
    if (is_fair && (!is_loose || near == cut_by_counts(extents_of(near)))) cut = near;
  }
  cut_ = {key.bytes(), cut};
  return cut;
}

} // namespace weft::ranks
