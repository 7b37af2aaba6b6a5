// Runs the tests of <weft/mpi.hpp>, and the conformance cases, on ranks.
//
//   mpirun -n 3 weft-mpi-tests BACKEND [doctest's options]
//
// BACKEND is what each rank computes on: one of the library's, or
//
//   ptx-host         the GPU skeletons on the host stand-in, whose rows are staged
//   ptx-host-direct  the same, with an MPI that takes the device's pointers
//   opencl-host      the stand-in as an OpenCL device, whose pointers no MPI may be given
//   mixed                       cpu and the interpreter in turn
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <optional>

#include "gpu/device.hpp"
#include "jit/runtime/engine.hpp"
#include "tests/internal/stand_in.hpp"
#include "tests/mpi/cutting_engine.hpp"
#include "tests/mpi/ranks.hpp"
#include "tests/support/environment.hpp"

namespace weft::test {
namespace {

/// The stand-in's memory is the host's, so any MPI can read it.
class DirectTransport final : public detail::Transport {
public:
  [[nodiscard]] bool takes_device_pointers() const override { return true; }

  [[nodiscard]] int rank() const override { return mpi_->rank(); }
  [[nodiscard]] int size() const override { return mpi_->size(); }
  [[nodiscard]] bool is_open() const override { return mpi_->is_open(); }
  [[nodiscard]] int fair_threads() const override { return mpi_->fair_threads(); }
  void start(std::span<const Message> sends, std::span<const Message> receives) override {
    mpi_->start(sends, receives);
  }
  bool finish() override { return mpi_->finish(); }
  void all_gather(const void* own, void* all, std::size_t bytes) override {
    mpi_->all_gather(own, all, bytes);
  }
  void all_to_all(const void* sent, void* received, std::size_t bytes) override {
    mpi_->all_to_all(sent, received, bytes);
  }
  void broadcast(void* data, std::size_t bytes, int root) override {
    mpi_->broadcast(data, bytes, root);
  }

private:
  std::unique_ptr<Transport> mpi_ = detail::mpi_transport(MPI_COMM_WORLD);
};

struct Setting {
  explicit Setting(const std::string& name)
      : world(MPI_COMM_WORLD, open(name)),
        cutting(on_ranks(name == "ptx-host-direct" || name == "opencl-host"
                             ? std::make_unique<DirectTransport>()
                             : detail::mpi_transport(MPI_COMM_WORLD),
                         own)),
        is_mixed(name == "mixed") {}

  static Backend open(const std::string& name) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (name == "mixed") return backend(rank % 2 == 0 ? "cpu" : "interpreter");
    if (name.starts_with("ptx-host"))
      return Backend(jit::make_engine(gpu::make_device(make_stand_in())));
    if (name == "opencl-host")
      return Backend(jit::make_engine(gpu::make_device(make_stand_in(Model::Portable))));
    return backend(name);
  }

  mpi::World world;
  Backend own = world.backend();
  Backend cutting;
  bool is_mixed;
};

const Setting* setting = nullptr;

} // namespace

std::vector<Backend> backends() { return {setting->cutting}; }
std::int64_t largest_size() { return 30'000; }
const Backend& own_backend() { return setting->own; }
bool is_mixed() { return setting->is_mixed; }
const mpi::World& world() { return setting->world; }

} // namespace weft::test

int main(int argc, char** argv) {
  weft::test::set_environment();
  MPI_Init(&argc, &argv);
  // It outlives MPI_Finalize.
  const weft::test::Setting setting(argc > 1 ? argv[1] : "cpu");
  weft::test::setting = &setting;
  doctest::Context tests(argc, argv);
  tests.setOption("minimal", setting.world.rank() != 0);
  const int status = tests.run();
  MPI_Finalize();
  return status;
}
