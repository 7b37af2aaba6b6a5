// What the driver and the hand-written peers agree on. Each prints a line for a workload: its name,
// its best time in seconds, a checksum, and the most bytes that any rank has held.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <limits>

#include <mpi.h>

namespace bench {

inline constexpr int heat_steps = 20;
inline constexpr int cg_steps = 20;

/// `scale` multiplies the number of elements.
inline std::int64_t heat_side(double scale) {
  return std::max(std::llround(8192 * std::sqrt(scale)), 32LL);
}
inline int cg_side(double scale) {
  return std::max(static_cast<int>(std::lround(100 * std::cbrt(scale))), 16);
}

/// From a barrier to the last rank's finish, after one run that is not timed.
inline double best_seconds(const std::function<void()>& work) {
  constexpr int runs = 3;
  work();
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run != runs; ++run) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    work();
    MPI_Barrier(MPI_COMM_WORLD);
    best = std::min(best, MPI_Wtime() - start);
  }
  return best;
}

inline void report(const char* name, double seconds, double checksum, std::int64_t peak_bytes) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &peak_bytes, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("%s %.6f %.12g %lld\n", name, seconds, checksum,
                static_cast<long long>(peak_bytes));
}

} // namespace bench
