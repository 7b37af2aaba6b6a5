// What each operation sends, and how much of an array a rank holds.
#include <cstdlib>

#include "samples/programs/multigrid.hpp"
#include "samples/programs/sparse_solver.hpp"
#include "tests/mpi/ranks.hpp"

namespace weft::test {
namespace {

using Grid = Acc<Matrix<float>>;

constexpr int64_t overhead = 2048;
constexpr int64_t side = 500;
constexpr int64_t row_bytes = side * sizeof(float);

Grid some_grid() {
  return use(world().run(mpi::sharded(random_uniform<float>(1, shape(side, side)))));
}

Acc<Vector<float>> some_vector(int64_t size = 200'003) {
  return use(world().run(mpi::sharded(random_uniform<float>(2, shape(size)))));
}

template <class A>
mpi::Stats sent_for(const Acc<A>& program) {
  if constexpr (A::rank == 0) {
    return traffic_of([&] { world().run(program); });
  } else {
    return traffic_of([&] { world().run(mpi::sharded(program)); });
  }
}

const auto diffuse = [](Grid u) {
  return stencil([](auto w) { return (w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1)) / 4; },
                 boundary::wrap, u);
};

std::string text_of(const Plan& plan) { return (std::ostringstream() << plan).str(); }

TEST_CASE("work within rows sends nothing") {
  const auto histogram = [](auto row) {
    return scatter(std::plus{}, cast<int>(row * 4), fill(shape(4), 0), 1);
  };

  const Grid u = some_grid();
  for (const mpi::Stats& sent : {sent_for(2 * u + u * u), sent_for(sum(u)), sent_for(sort(u)),
                                 sent_for(scanl1(std::plus{}, u)), sent_for(flatten(u) + 1),
                                 sent_for(u.at(all, 3).set(1)), sent_for(vmap(histogram, u))}) {
    CHECK(sent.bytes_sent <= 256);
    CHECK(sent.messages_sent <= 2 + 2 * world().size()); // A scan shares a total and a flag.
  }
}

TEST_CASE("a stencil or a shift sends its halo") {
  const Grid u = some_grid();
  const int64_t halos = world().size() > 1 ? 100 * 2 : 0;
  const mpi::Stats steps = sent_for(aiterate(100, diffuse, u));
  CHECK(steps.bytes_sent >= halos * row_bytes);
  CHECK(steps.bytes_sent <= halos * row_bytes + overhead);
  CHECK(steps.messages_sent <= halos + 8);
  CHECK(sent_for(roll<0>(3, u)).bytes_sent <= 3 * row_bytes + overhead);
  CHECK(sent_for(u - slice(u, 0, all)).bytes_sent <= world().size() * row_bytes + overhead);
  const auto inner = range(1, side - 1);
  CHECK(sent_for(u.at(inner, inner).set(slice(diffuse(u), inner, inner))).bytes_sent <=
        2 * row_bytes + overhead);
  const auto v = some_vector();
  const auto ring = generate(shape(v), [&](Index i) { return v((i + 1) % v.size()); });
  for (const auto& shifted : {roll(-2, v), tail(v) - init(v), ring})
    CHECK(sent_for(shifted).bytes_sent <= 256);
}

TEST_CASE("a fold or a scan sends partial results") {
  const auto v = some_vector();
  const Grid u = some_grid();
  for (const mpi::Stats& sent :
       {sent_for(sum(v * v)), sent_for(argmax(v)), sent_for(sum_all(diffuse(u) * 0 + 1) * 0),
        sent_for(scanl1(std::plus{}, v)), sent_for(scanr(std::plus{}, 0, v)),
        sent_for(filter([](auto x) { return x < 0.5; }, v))})
    CHECK(sent.bytes_sent <= 2 * row_bytes + overhead);
  CHECK(sent_for(sum(v)).bytes_sent <= overhead);
  CHECK(sent_for(sum<0>(u)).bytes_sent <= 32 * world().size() * row_bytes / 2);
  CHECK(sent_for(scanl1<0>(std::plus{}, u)).bytes_sent <= world().size() * row_bytes + overhead);
  CHECK(sent_for(scatter(std::plus{}, cast<int>(v * 256), fill(shape(256), 0), 1)).bytes_sent <=
        2 * 256 * 8 + overhead);
}

TEST_CASE("a gather sends the entries that are needed, and their positions once") {
  const auto v = some_vector();
  const auto near = use(world().run(mpi::sharded(min(iota<int>(shape(v)) + 100, 200'002))));
  const int64_t first = sent_for(gather(near, v)).bytes_sent;
  CHECK(first <= 100 * (4 + 8) + overhead);
  const int64_t again = sent_for(gather(near, v * 1)).bytes_sent;
  CHECK(again <= first);
  const auto pair = [&](auto i) { return v(i) + v(i - 1); };
  CHECK(sent_for(map(pair, near)).bytes_sent <= 2 * 100 * (4 + 8) + overhead);
  const auto step = [&](auto x) { return gather(near, x); };
  const int64_t few = sent_for(aiterate(2, step, v)).bytes_sent;
  CHECK(sent_for(aiterate(12, step, v)).bytes_sent - few <= 10 * (100 * 4 + 64));
}

TEST_CASE("a table is gathered through many vectors of indices") {
  const auto v = some_vector();
  std::vector<Acc<Vector<int>>> neighbours;
  for (int k = 1; k != 10; ++k)
    neighbours.push_back(use(world().run(mpi::sharded(min(iota<int>(shape(v)) + k, 200'002)))));
  Acc<Vector<float>> total = v;
  for (const auto& each : neighbours) total = total + gather(each, v);
  CHECK(sent_for(total).bytes_sent <= 9 * overhead);
}

TEST_CASE("no rank holds the whole of a large array") {
  if (world().size() < 3 || !is_compiled(own_backend()) || has_own_memory(own_backend())) return;
  constexpr int64_t length = 3072;
  constexpr int64_t bytes = length * length * 4;
  const auto peak_of = [](const auto& program) {
    own_backend().release_memory();
    const int64_t before = world().stats().bytes_in_use;
    world().run(program);
    return world().stats().peak_bytes_in_use - before;
  };
  const Grid made = random_uniform<float>(5, shape(length, length));
  const int64_t share = bytes / world().size();
  CHECK(peak_of(sum_all(aiterate(3, diffuse, made))) <= 2.2 * share);
  const Grid u = use(world().run(mpi::sharded(made)));
  CHECK(peak_of(mpi::sharded(transpose(u))) <= share + (17 << 20));
  const auto sorted = world().run(mpi::sharded(sort(cast<int>(flatten(u) * 3))));
  CHECK(sorted.local().size() <= 1.2 * share / 4);
}

TEST_CASE("a fold of few long rows, or into a large result, stores few totals") {
  if (world().size() != 3 || own_backend().name() != "cpu") return;
  constexpr int64_t length = 1 << 20;
  const auto rows = use(world().run(mpi::sharded(fill(shape(24, length), 1.0))));
  CHECK(sent_for(sum<0>(rows)).bytes_sent <= 6 * 8 * length);

  own_backend().release_memory();
  const int64_t before = world().stats().bytes_in_use;
  const auto term = [](Index k, Index i, Index j) { return cast<float>((k ^ i) & j); };
  world().run(sum<0>(generate(shape(8192, 16, 8192), term)));
  CHECK(world().stats().peak_bytes_in_use - before <= 32 << 20);
}

TEST_CASE("a histogram of each row stores its elements a slab at a time") {
  if (own_backend().name() != "cpu") return;
  const auto bytes = use(world().run(mpi::sharded(cast<uint8_t>(iota(shape(48, 1 << 20))))));
  const auto histogram = [](auto row) { return scatter(std::plus{}, row, fill(shape(256), 0), 1); };
  own_backend().release_memory();
  const int64_t before = world().stats().bytes_in_use;
  CHECK(world().run(all_of(flatten(vmap(histogram, bytes)) == 4096))());
  CHECK(world().stats().peak_bytes_in_use - before <= 16 << 20);
}

TEST_CASE("a large update from a table sends its positions once") {
  if (own_backend().name() != "cpu") return;
  const int64_t size = world().size() * (int64_t{1} << 21);
  const auto near = use(world().run(mpi::sharded(min(iota(shape(size)) + 1000, size - 1))));
  const auto step = [&](auto x) { return x.at(range(1, size)).set(tail(gather(near, x))); };
  const auto v = some_vector(size);
  const int64_t few = sent_for(aiterate(2, step, v)).bytes_sent;
  CHECK(sent_for(aiterate(6, step, v)).bytes_sent - few <= 4 * (1000 * 4 + overhead));
}

TEST_CASE("an update of a row is made in place") {
  if (own_backend().name() != "cpu") return;
  const Grid u = some_grid();
  const auto add_previous = [](Index i, Grid t) { return t.at(i, all).add(slice(t, i - 1, all)); };
  own_backend().release_memory();
  const int64_t before = world().stats().bytes_in_use;
  world().run(mpi::sharded(afor(1, 20, add_previous, u)));
  CHECK(world().stats().peak_bytes_in_use - before <= 1.5 * side * row_bytes / world().size());
}

TEST_CASE("explain shows each exchange, its size and its reason, with no help from other ranks") {
  const Grid u = some_grid();
  const auto later = aiterate(10, diffuse, u);
  if (!is_last_rank()) return;
  const Plan plan = world().explain(mpi::sharded(transpose(later)), sum_all(later));
  CHECK(plan.kernel_count() >= 3);
  CHECK(plan.dot().find(" -> ") != std::string::npos);
  check_message(text_of(plan), {"on each trip", "stencil at ", "f32 (500, 500), cut: rows "},
                Location::current());
  if (world().size() == 1) return;
  check_message(text_of(plan),
                {"exchange " + std::to_string(2 * row_bytes * world().size()) +
                     " bytes, 4000 from this rank: the halo of",
                 "columns of", "the last partial results"},
                Location::current());
}

TEST_CASE("the samples' solvers run on ranks as they are") {
  if (!is_compiled(own_backend()) || has_own_memory(own_backend())) return;
  const sparse_solver::CsrMatrix a = sparse_solver::diffusion(12);
  const auto b = run(random_uniform<double>(1, shape(12 * 12 * 12)));
  const auto [x, steps] = world().run(sparse_solver::solve(a, use(cut_evenly(b)), 1e-10, 100));
  CHECK(steps() < 40);
  CHECK(run(maximum(abs(sparse_solver::multiply(a, x) - b)))() < 1e-8);
  const double norm =
      world().run(multigrid::solve(use(cut_evenly(multigrid::charges(32))), 32, 4))();
  CHECK(std::abs(norm / 5.307707005734e-5 - 1) < 1e-8);
}

TEST_CASE("the ranks of a host share its cores") {
  if (own_backend().name() != "cpu") return;
  const auto threads_of = [](const Backend& cpu) {
    const std::string name = cpu.device_name();
    return std::stoi(name.substr(name.rfind(", ", name.find(" thread")) + 2));
  };
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int neighbours = 0;
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  CHECK(threads_of(own_backend()) <= std::max(threads_of(backend("cpu")) / neighbours, 1));
  const Backend chosen = backend("cpu", {.threads = 2});
  CHECK(mpi::World(MPI_COMM_WORLD, chosen).backend() == chosen);
}

TEST_CASE("a message may have more than 2^31 bytes") {
  if (std::getenv("WEFT_TEST_HUGE") == nullptr) return;
  constexpr int64_t size = (int64_t{1} << 31) + 1000;
  const auto own = run(own_backend(), cast<uint8_t>(iota(shape(is_last_rank() ? size : 0)) % 251));
  const Vector<uint8_t> whole = world().from_local(own).whole();
  CHECK(run(own_backend(), all_of(whole == cast<uint8_t>(iota(shape(size)) % 251)))());
}

} // namespace
} // namespace weft::test
