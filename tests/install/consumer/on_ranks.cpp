// A user's program for MPI ranks.
#include <weft/mpi.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const weft::mpi::World world(MPI_COMM_WORLD);
  const auto numbers = world.from_local(weft::Vector<int>{world.rank() + 1});
  const int total = world.run(weft::sum(weft::use(numbers)))();
  MPI_Finalize();
  return world.size() == 2 && total == 3 ? 0 : 1;
}
