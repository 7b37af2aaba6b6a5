// Each rank reads or writes its own rows of a .npy file. A save goes into one draft, which rank 0
// makes, and puts in the file's place once every rank has written its part.
#include "dsl/src/io/npy_rows.hpp"
#include "ranks/world.hpp"

namespace weft::detail {

using ranks::Team;
using ranks::World;

StoragePtr load_cut(const WorldPtr& world, const std::string& path, npy::Dtype dtype,
                    const Types& types, int rank) {
  ranks::Held array{types, {}};
  world->together("load_npy", [&](Team& team) {
    ir::Key kind;
    kind.add_lists(types, ranks::Extents(rank));
    World::agree_on_call(
        team, "load_npy",
        {{"the type or the rank that they ask for", kind.view()}, {"their paths", path}});
    team.attempt([&] {
      array.local = npy::load_rows(path, dtype, types, rank, [&](ExtentSpan shape) {
        array.extents.assign(shape.begin(), shape.end());
        array.cut = ranks::even_cut(shape.front(), team.size());
        return npy::Rows{array.cut[team.rank()].first, array.cut[team.rank()].size()};
      });
    });
    team.agree();
    const std::vector<std::int64_t> all = team.all_gather(array.extents);
    if (std::equal(all.begin() + rank, all.end(), all.begin())) return;
    throw FileError("load_npy: \"" + path +
                    "\": the ranks find different shapes in it; it must be one "
                    "file, on a file system that they share");
  });
  return world->keep(std::move(array));
}

void save_cut(const WorldPtr& world, const std::string& path, npy::Dtype dtype,
              const StoragePtr& array) {
  world->together("save_npy", [&](Team& team) {
    const ranks::CutStorage& cut = world->own("save_npy", *array);
    World::agree_on_call(
        team, "save_npy",
        {{"which Sharded they save", std::to_string(cut.serial)}, {"their paths", path}});
    std::optional<npy::Draft> draft;
    if (team.rank() == 0) team.attempt([&] { draft.emplace(path, dtype, array->extents); });
    team.agree();
    const std::string name = team.broadcast(draft ? draft->name() : "", 0);
    team.attempt([&] {
      npy::write_rows(path, name, dtype, array->extents, first_row(array), *cut.array.local);
    });
    team.agree();
    if (draft) team.attempt([&] { draft->commit(); });
  });
}

} // namespace weft::detail
