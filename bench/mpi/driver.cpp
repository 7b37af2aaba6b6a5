// Times Weft's programs on the ranks that it is started on, one thread each; or, given a number of
// threads, by a plain `run` in one process.
//
//   weft-bench-mpi SCALE THREADS [WORKLOAD...]      THREADS is 0 for ranks.
#include <complex>
#include <fstream>
#include <set>
#include <string>

#include <weft/mpi.hpp>

#include "bench/mpi/workloads.hpp"
#include "samples/programs/multigrid.hpp"
#include "samples/programs/sparse_solver.hpp"

namespace bench {
namespace {

using namespace weft;

std::int64_t status_bytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  std::int64_t kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

class Runner {
public:
  Runner(int threads, std::set<std::string> chosen)
      : is_plain_(threads != 0), chosen_(std::move(chosen)),
        world_(MPI_COMM_WORLD, backend("cpu", {.threads = std::max(threads, 1)})) {}

  [[nodiscard]] bool wants(const std::string& name) const {
    return chosen_.empty() || chosen_.contains(name);
  }

  /// Computed, and cut if the run is on ranks.
  template <class A>
  [[nodiscard]] Acc<A> kept(const Acc<A>& array) const {
    if constexpr (A::rank != 0) {
      if (!is_plain_) return use(world_.run(mpi::sharded(array)));
    }
    return use(is_plain_ ? run(world_.backend(), array) : world_.run(array));
  }

  /// The peak counts the inputs, and all that the process has gained since it started.
  template <class A, class Check>
  void time(const char* name, const Acc<A>& program, const Check& checksum) const {
    world_.backend().release_memory();
    std::ofstream("/proc/self/clear_refs") << 5; // Starts the peak afresh.
    const double seconds = best_seconds([&] { std::ignore = kept(program); });
    const std::int64_t peak = status_bytes("VmHWM:") - first_bytes_;
    const Acc<Scalar<double>> sum = checksum(kept(program));
    report(name, seconds, is_plain_ ? run(world_.backend(), sum)() : world_.run(sum)(), peak);
  }

private:
  bool is_plain_;
  std::set<std::string> chosen_;
  mpi::World world_;
  std::int64_t first_bytes_ = status_bytes("VmRSS:");
};

const auto squares = [](auto array) { return sum_all(pow(cast<double>(array), 2)); };

/// It changes if elements are out of place.
const auto weighted = [](auto array) {
  return sum_all(cast<double>(array) * cast<double>(iota(shape(array)) % 101));
};

void time_solvers(const Runner& runner, double scale) {
  if (runner.wants("heat")) {
    const std::int64_t side = heat_side(scale);
    const auto step = [](Acc<Matrix<float>> u) {
      const auto update = [](auto w) {
        return w(0, 0) + 0.2 * (w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) - 4 * w(0, 0));
      };
      return stencil(update, boundary::constant(0), u);
    };
    const auto start = runner.kept(cast<float>(iota(shape(side, side)) % 17));
    runner.time("heat", aiterate(heat_steps, step, start), squares);
  }
  if (runner.wants("cg")) {
    const sparse_solver::CsrMatrix a = sparse_solver::diffusion(cg_side(scale));
    const auto b = runner.kept(cast<double>(iota(shape(a.offsets.size() - 1)) % 17));
    runner.time("cg", std::get<0>(sparse_solver::solve(a, b, 0, cg_steps)), squares);
  }
  if (runner.wants("mg")) {
    const int side = scale < 1 ? 16 : 256;
    const auto charges = runner.kept(use(multigrid::charges(side)));
    runner.time("mg", multigrid::solve(charges, side, 4), std::identity{});
  }
}

void time_primitives(const Runner& runner, double scale) {
  const std::int64_t side = heat_side(scale);
  const auto draws = [&] { return random_uniform<float>(1, shape(side * side)); };
  if (runner.wants("histogram")) {
    const auto bytes =
        runner.kept(cast<std::uint8_t>(256 * random_uniform<float>(1, shape(4 * side * side))));
    runner.time("histogram", scatter(std::plus{}, bytes, fill(shape(256), 0), 1), weighted);
  }
  if (runner.wants("scan"))
    runner.time("scan", scanl1(std::plus{}, runner.kept(draws())), weighted);
  if (runner.wants("sort")) runner.time("sort", sort(runner.kept(draws())), weighted);
  if (runner.wants("transpose"))
    runner.time("transpose", transpose(runner.kept(reshape(shape(side, side), draws()))), weighted);
  if (runner.wants("fft")) {
    const auto grid =
        runner.kept(cast<std::complex<float>>(random_uniform<float>(1, shape(side / 2, side / 2))));
    runner.time("fft", fft_all(grid), [](auto spectrum) { return weighted(abs(spectrum)); });
  }
  if (runner.wants("gather")) {
    const auto indices =
        runner.kept(cast<int>(random_uniform<double>(2, shape(side * side)) * (side * side)));
    runner.time("gather", gather(indices, runner.kept(draws())), weighted);
  }
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc < 3) MPI_Abort(MPI_COMM_WORLD, 2);
  const bench::Runner runner(std::stoi(argv[2]), {argv + 3, argv + argc});
  bench::time_solvers(runner, std::stod(argv[1]));
  bench::time_primitives(runner, std::stod(argv[1]));
  MPI_Finalize();
}
