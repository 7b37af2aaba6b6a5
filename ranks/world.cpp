#include "ranks/world.hpp"

#include <weft/run_options.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/run/boundary.hpp"
#include "dsl/src/run/cut_inputs.hpp"
#include "dsl/src/run/watch.hpp"
#include "ranks/evaluate.hpp"
#include "ranks/fingerprint.hpp"

namespace weft::ranks {
namespace {

class Busy {
public:
  Busy(std::atomic<bool>& flag, const char* name) : flag_(flag) {
    if (!flag.exchange(true)) return;
    throw UnsupportedError(std::string(name) + ": this world is in another call; use it from one "
                                               "thread at a time, and not from a callback");
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() { flag_ = false; }

private:
  std::atomic<bool>& flag_;
};

/// All of a small leaf, and evenly spread pieces of a larger one, so that the cost does not grow.
void add_sample(ir::Key& key, ir::Engine& engine, ir::Buffer& leaf, Type type) {
  constexpr std::size_t pieces = 8;
  constexpr std::size_t longest_piece = 512;
  const std::size_t length = std::min(leaf.bytes(), longest_piece);
  const std::size_t count = std::min(pieces, (leaf.bytes() + longest_piece - 1) / longest_piece);
  const bool is_on_host = leaf.is_on_host();
  const ir::Block memory = is_on_host ? leaf.on_host() : engine.resident(leaf);
  std::string piece(length, 0);
  for (std::size_t k = 0; k != count; ++k) {
    const char* from = static_cast<const char*>(memory.get()) +
                       (leaf.bytes() - length) * k / std::max<std::size_t>(count - 1, 1);
    is_on_host ? void(piece.assign(from, length)) : engine.copy_to_host(piece.data(), from, length);
    if (type == Type::Bool) ir::normalise_bools(piece.data(), length);
    key.add_lists(piece);
  }
}

/// All that must be the same on every rank. A rank that has failed leaves them empty.
struct RunArguments {
  ir::Key program;
  ir::Key scalars;
  ir::Key arrays;
  ir::Key elements;
  ir::Key marks;

  void describe(Team& team, const Blueprint& blueprint, const ir::Program& traced,
                const ir::Bindings& bindings, const std::vector<bool>& stays_cut) {
    program.add(blueprint.program_print());
    scalars.add_lists(bindings.scalars);
    marks.add_lists(std::vector<char>(stays_cut.begin(), stays_cut.end()));
    for (const StoragePtr& array : bindings.arrays) {
      arrays.add_lists(array->extents);
      arrays.add(ir::is_cut(*array) ? CutStorage::of(*array).serial : 0);
    }
    if (team.size() == 1) return;
    for (const Node* node : traced.nodes()) {
      if (!node->is_array() ||
          (node->as<ir::Input>() == nullptr &&
           std::ranges::count(traced.parameters(), node, &ir::Handle::get) == 0))
        continue;
      const ir::Storage& array = *bindings.arrays[traced.binding(*node)];
      for (std::size_t leaf = 0; leaf != array.leaves.size(); ++leaf)
        add_sample(elements, team.engine(), *array.leaves[leaf], node->signature.leaves[leaf]);
    }
  }

  [[nodiscard]] std::vector<World::Argument> list() const {
    return {{"their programs", program.view()},
            {"a host scalar or an extent", scalars.view()},
            {"which Sharded they use, or in an ordinary array's shape", arrays.view()},
            {"the elements of an ordinary array; from_local makes a Sharded of each rank's own",
             elements.view()},
            {"which results they mark as sharded", marks.view()}};
  }
};

/// The interpreter cannot run what unrolling makes.
constexpr std::int64_t interpreters_library = -1;

/// Tells apart those of one kind of device. Each OpenCL driver has its own.
std::int64_t maths_library_of(const Backend& backend) {
  if (backend.name() == "interpreter") return interpreters_library;
  if (backend.engine().device().kind != detail::DeviceKind::OpenCl) return 0;
  return static_cast<std::int64_t>(std::hash<std::string>()(backend.device_name()) >> 1);
}

ir::PlanExtents plan_extents_of(const ir::Program& program, const ir::Bindings& bindings,
                                const Devices& devices) {
  return devices.has_interpreter ? ir::PlanExtents()
                                 : ir::PlanExtents(program, bindings, devices.first);
}

/// A copy, where it is the application's own memory.
StoragePtr owned(Team& team, const Types& types, const StoragePtr& array) {
  ir::Storage copy = *array;
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    std::shared_ptr<ir::Buffer>& buffer = copy.leaves[leaf];
    if (!buffer->is_borrowed_on_device()) {
      buffer = ir::owned(buffer, types[leaf]);
      continue;
    }
    const ArrayExpr part = detail::input({types[leaf]}, std::make_shared<ir::Storage>(ir::Storage{
                                                            copy.extents, copy.size, {buffer}}));
    buffer = detail::run(team.backend(), {part}).front()->leaves.front();
  }
  return std::make_shared<ir::Storage>(std::move(copy));
}

} // namespace

World::World(std::unique_ptr<detail::Transport> transport,
             const std::function<Backend()>& open_backend, Thresholds thresholds)
    : transport_(std::move(transport)), thresholds_(thresholds) {
  together("World", [&](Team& team) {
    std::array<std::int64_t, 2> own{};
    team.attempt([&] {
      backend_ = open_backend();
      own = {static_cast<std::int64_t>(team.engine().device().kind), maths_library_of(backend_)};
    });
    const auto all = agree_on_call(team, "World", {}, own);
    devices_.first = static_cast<detail::DeviceKind>(all.front()[0]);
    for (const auto& [kind, library] : all) {
      devices_.kinds.insert(static_cast<detail::DeviceKind>(kind));
      devices_.has_interpreter |= library == interpreters_library;
      devices_.is_mixed |= kind != all.front()[0] || library != all.front()[1];
    }
  });
}

void World::together(const char* name, const std::function<void(Team&)>& work,
                     const Backend* backend) {
  if (!transport_->is_open())
    throw UnsupportedError(std::string(name) + ": MPI has been finalised");
  const Busy busy(is_busy_, name);
  const ir::DefaultFloatMode mode;
  Team team(*transport_, backend != nullptr ? *backend : backend_, thresholds_, traffic_);
  team.together([&] { work(team); });
}

std::vector<std::array<std::int64_t, 2>> World::agree_on_call(Team& team, const char* name,
                                                              std::vector<Argument> arguments,
                                                              std::array<std::int64_t, 2> words) {
  arguments.insert(arguments.begin(), {"which call they make", name});
  ir::Key call;
  for (const Argument& argument : arguments) call.add(fingerprint(argument.bytes));
  const auto all = team.agree({fingerprint(call.view()), words[0], words[1]});
  const bool differ = std::ranges::any_of(all, [&](auto each) { return each[0] != all[0][0]; });
  for (const auto& [what, bytes] : std::span(arguments).first(differ ? arguments.size() : 0)) {
    const std::vector<std::int64_t> prints = team.agree_on(fingerprint(bytes));
    const auto odd = std::ranges::find_if(prints, [&](auto each) { return each != prints[0]; });
    if (odd == prints.end()) continue;
    // The message must be the same on all ranks.
    throw UnsupportedError(std::string(what == arguments.front().what ? "world" : name) +
                           ": ranks 0 and " + std::to_string(odd - prints.begin()) + " differ in " +
                           std::string(what));
  }
  std::vector<std::array<std::int64_t, 2>> found;
  for (const Team::Words& each : all) found.push_back({each[1], each[2]});
  return found;
}

StoragePtr World::keep(Held array) {
  const Extents extents = array.extents;
  return std::make_shared<CutStorage>(
      CutStorage{{extents, size_of(extents), {}}, shared_from_this(), std::move(array), ++serial_});
}

const CutStorage& World::own(const char* name, const ir::Storage& array) const {
  const CutStorage& cut = CutStorage::of(array);
  if (cut.world.get() == this) return cut;
  throw UnsupportedError(std::string(name) + ": a Sharded array belongs to another World; pass its "
                                             "local() to this world's from_local");
}

std::shared_ptr<const Blueprint> World::blueprint_for(const ir::Program& program,
                                                      const ir::Bindings& bindings) {
  const ir::PlanExtents extents = plan_extents_of(program, bindings, devices_);
  return blueprints_->find(program, extents, [&](const std::vector<bool>& is_promoted) {
    return std::make_shared<Blueprint>(program, is_promoted, extents, devices_);
  });
}

std::vector<Held> World::inputs_of(const ir::Bindings& bindings) const {
  std::vector<Held> inputs;
  for (const StoragePtr& array : bindings.arrays)
    inputs.push_back(ir::is_cut(*array) ? own("run", *array).array
                                        : Held{{}, array->extents, {}, array});
  return inputs;
}

std::vector<Held> World::results_of(Team& team, const Blueprint& blueprint,
                                    const ir::Bindings& bindings,
                                    const std::vector<bool>& stays_cut, bool is_watched) {
  Context context(team, blueprint, bindings, gather_plans_);
  std::vector<Held> results = evaluate(blueprint, context, inputs_of(bindings), is_watched);

  for (std::size_t k = 0; k != results.size(); ++k) {
    Held& result = results[k];
    if (team.story() != nullptr) team.story()->enter("result " + std::to_string(k));
    if (!result.is_cut()) {
      result = made_whole(team, std::move(result), "");
      team.attempt([&] { result.local = owned(team, result.types, result.local); });
      if (devices_.is_mixed && !stays_cut[k])
        result =
            from_rank(team, std::move(result), 0, "rank 0's, as the back ends round differently");
    }
    result =
        stays_cut[k]
            ? recut(team, result,
                    result.is_cut() ? result.cut : even_cut(result.extents.front(), team.size()),
                    "")
            : made_whole(team, std::move(result), "all of it, as it is not marked sharded");
    if (team.story() == nullptr) continue;
    team.story()->say("is " + description_of(result, team.rank()));
    team.story()->leave();
  }
  return results;
}

std::vector<StoragePtr> World::run(const Request& request) {
  std::vector<Held> results;
  const auto work = [&](Team& team) {
    const RunOptions* options = team.backend().run_options();
    const bool is_watched =
        options != nullptr && (options->progress || options->stop.stop_possible());
    gather_plans_.drop_stale();
    // A rank's plan depends on which scalars it has seen change, so ranks that differ start afresh.
    for (int tries = 0;; ++tries) {
      std::shared_ptr<const Blueprint> blueprint;
      const ir::Bindings* bindings = request.bindings;
      RunArguments arguments;
      team.attempt([&] {
        if (options != nullptr) ir::check_at_start(*options);
        const ir::Program& program = request.program();
        if (bindings == nullptr) bindings = &program.bindings();
        std::ignore = inputs_of(*bindings);
        blueprint = blueprint_for(program, *bindings);
        arguments.describe(team, *blueprint, program, *bindings, request.stays_cut);
      });
      const auto all = agree_on_call(team, "run", arguments.list(),
                                     {blueprint ? blueprint->own_print() : 0, is_watched ? 1 : 0});
      if (std::ranges::all_of(all, [&](auto each) { return each[0] == all.front()[0]; })) {
        results = results_of(team, *blueprint, *bindings, request.stays_cut,
                             std::ranges::any_of(all, [](auto each) { return each[1] != 0; }));
        gather_plans_.drop_stale();
        return;
      }
      ir::ensure(tries == 0, "all ranks make the same plan for one program");
      blueprints_.emplace(jit::CacheSettings{});
    }
  };
  try {
    together("run", work, request.backend);
  } catch (...) {
    // A plan may be half made. A call from a callback has touched none, and its caller uses them.
    if (!is_busy_) gather_plans_.clear();
    throw;
  }

  std::vector<StoragePtr> arrays;
  for (Held& result : results)
    arrays.push_back(result.is_cut() ? keep(std::move(result)) : result.local);
  return arrays;
}

Plan World::explain(const Request& request) {
  const Busy busy(is_busy_, "explain");
  return ir::at_boundary([&] {
    const ir::Program& program = request.program();
    // Its own, so that one rank may ask without its later plans coming to differ from the others'.
    const Blueprint blueprint(program, std::vector<bool>(program.bindings().scalars.size()),
                              plan_extents_of(program, program.bindings(), devices_), devices_);
    Story story;
    Team team(*transport_, backend_, thresholds_, traffic_, &story);
    results_of(team, blueprint, program.bindings(), request.stays_cut, false);
    return std::move(story).told("rank " + std::to_string(team.rank()) + " of " +
                                 std::to_string(team.size()));
  });
}

} // namespace weft::ranks

namespace weft::detail {
namespace {

using ranks::CutStorage;
using ranks::Team;
using ranks::World;

/// Traced inside the call, as its errors too belong to all ranks.
struct LateProgram {
  const ArrayExprs& results;
  std::optional<ir::Program> program = {};

  const ir::Program& operator()() {
    return program ? *program : program.emplace(std::vector<Handle>(), results);
  }
};

} // namespace

const Transport& transport_of(const World& world) { return world.transport(); }
const Backend& backend_of(const World& world) { return world.backend(); }
Traffic traffic_of(const World& world) { return world.traffic(); }

Results run(const WorldPtr& world, const ArrayExprs& results, const std::vector<bool>& stays_cut) {
  return world->run({LateProgram{results}, stays_cut});
}

Plan explain(const WorldPtr& world, const ArrayExprs& results, const std::vector<bool>& stays_cut) {
  return world->explain({LateProgram{results}, stays_cut});
}

StoragePtr from_local(const WorldPtr& world, const Types& types, const StoragePtr& rows) {
  ranks::Held array{types, rows->extents};
  world->together("from_local", [&](Team& team) {
    team.attempt([&] { array.local = ranks::owned(team, types, rows); });
    ir::Key kind;
    kind.add_lists(types, ranks::Extents(rows->extents.size()));
    World::agree_on_call(team, "from_local",
                         {{"the type or the rank of their arrays", kind.view()}});
    const std::vector<std::int64_t> all = team.all_gather(rows->extents);
    const auto shape_on = [&](std::size_t rank) {
      return std::span(all).subspan(rank * rows->extents.size(), rows->extents.size());
    };
    std::vector<std::int64_t> counts;
    std::int64_t total = 0;
    for (int rank = 0; rank != team.size(); ++rank) {
      if (!std::ranges::equal(shape_on(rank).subspan(1), shape_on(0).subspan(1))) {
        throw ShapeError("from_local: rank 0 has shape " + ir::shape_text(shape_on(0)) +
                         ", and rank " + std::to_string(rank) + " has " +
                         ir::shape_text(shape_on(rank)) +
                         "; they may differ only in their first extents");
      }
      counts.push_back(shape_on(rank).front());
      if (__builtin_add_overflow(total, counts.back(), &total))
        throw ShapeError("from_local: the number of rows overflows 64 bits");
    }
    array.cut = ranks::cut_by_counts(counts);
    array.extents.front() = total;
  });
  return world->keep(std::move(array));
}

StoragePtr local_rows(const StoragePtr& array) { return CutStorage::of(*array).array.local; }

std::int64_t first_row(const StoragePtr& array) {
  const CutStorage& cut = CutStorage::of(*array);
  return cut.array.cut[cut.world->transport().rank()].first;
}

StoragePtr all_rows(const StoragePtr& array) {
  const CutStorage& cut = CutStorage::of(*array);
  StoragePtr whole;
  cut.world->together("whole", [&](Team& team) {
    World::agree_on_call(team, "whole",
                         {{"which Sharded they ask for", std::to_string(cut.serial)}});
    whole = made_whole(team, cut.array, "").local;
  });
  return whole;
}

} // namespace weft::detail
