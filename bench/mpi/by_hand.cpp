// The heat equation and conjugate gradients in plain MPI, with the exchange overlapped and the
// loops fused by hand.
//
//   by_hand SCALE
#include <array>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include <sys/mman.h>

#include "workloads.hpp"

namespace bench {
namespace {

/// On huge pages, as Weft's arrays are.
template <class T>
struct HugePages {
  using value_type = T;
  static constexpr std::size_t page = 2 << 20;

  static T* allocate(std::size_t count) {
    void* memory = operator new(count * sizeof(T), std::align_val_t{page});
    madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
  static void deallocate(T* memory, std::size_t /*count*/) {
    operator delete(memory, std::align_val_t{page});
  }
  bool operator==(const HugePages&) const = default;
};
template <class T>
using Array = std::vector<T, HugePages<T>>;

/// A rank's rows, with `halo` elements of room on each side.
struct Slab {
  explicit Slab(std::int64_t rows) {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = rows * rank / ranks;
    count = rows * (rank + 1) / ranks - first;
    above = rank == 0 ? MPI_PROC_NULL : rank - 1;
    below = rank == ranks - 1 ? MPI_PROC_NULL : rank + 1;
  }

  template <class T>
  void start_exchange(T* own, std::int64_t size, std::int64_t halo) {
    const auto bytes = static_cast<int>(halo * sizeof(T));
    MPI_Irecv(own - halo, bytes, MPI_BYTE, above, 0, MPI_COMM_WORLD, requests.data());
    MPI_Irecv(own + size, bytes, MPI_BYTE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(own, bytes, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(own + size - halo, bytes, MPI_BYTE, below, 0, MPI_COMM_WORLD, &requests[3]);
  }
  void finish_exchange() { MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE); }

  std::int64_t first;
  std::int64_t count;
  int above;
  int below;
  std::array<MPI_Request, 4> requests{};
};

double total_of(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

void diffuse(float* __restrict to, const float* __restrict u, std::int64_t n, std::int64_t first,
             std::int64_t limit) {
  for (std::int64_t i = first; i < limit; ++i) {
    const float* row = u + i * n;
    const auto at = [&](std::int64_t j, float left, float right) {
      to[i * n + j] = row[j] + 0.2F * (row[j - n] + row[j + n] + left + right - 4 * row[j]);
    };
    at(0, 0, row[1]);
    for (std::int64_t j = 1; j < n - 1; ++j) at(j, row[j - 1], row[j + 1]);
    at(n - 1, row[n - 2], 0);
  }
}

void heat(std::int64_t n) {
  Slab slab(n);
  const std::int64_t size = slab.count * n;
  Array<float> start(size + 2 * n);
  for (std::int64_t k = 0; k != size; ++k)
    start[n + k] = static_cast<float>((slab.first * n + k) % 17);
  // Apart, so that the two do not compete for the same sets of the caches.
  constexpr std::int64_t stagger = 272;
  Array<float> front(start.size() + stagger);
  Array<float> back(start.size() + 2 * stagger);
  const std::array<float*, 2> buffers{&front[n + stagger], &back[n + 2 * stagger]};
  float* u = nullptr;
  const double seconds = best_seconds([&] {
    u = &start[n];
    for (int step = 0; step != heat_steps; ++step) {
      float* next = buffers[step % 2];
      slab.start_exchange(u, size, n);
      diffuse(next, u, n, 1, slab.count - 1);
      slab.finish_exchange();
      diffuse(next, u, n, 0, 1);
      diffuse(next, u, n, slab.count - 1, slab.count);
      u = next;
    }
  });
  double squares = 0;
  for (std::int64_t k = 0; k != size; ++k) squares += double{u[k]} * u[k];
  report("heat", seconds, total_of(squares), 3 * size * 4);
}

/// The rank's rows of HPCG's matrix, with columns counted from its first row.
struct Rows {
  Rows(int side, const Slab& slab) {
    const auto is_inside = [&](std::int64_t i) { return 0 <= i && i < side; };
    for (std::int64_t row = slab.first; row != slab.first + slab.count; ++row) {
      for (int k = 0; k != 27; ++k) {
        const std::int64_t z = row / side / side + k / 9 - 1;
        const std::int64_t y = row / side % side + k / 3 % 3 - 1;
        const std::int64_t x = row % side + k % 3 - 1;
        if (!is_inside(z) || !is_inside(y) || !is_inside(x)) continue;
        columns.push_back(static_cast<int>((z * side + y) * side + x - slab.first));
        values.push_back(k == 13 ? 26 : -1);
      }
      offsets.push_back(static_cast<int>(columns.size()));
    }
  }

  /// Returns the dot product of those rows of `x` and of `image`.
  double multiply(double* __restrict image, const double* __restrict x, std::int64_t first,
                  std::int64_t limit) const {
    double dot = 0;
    for (std::int64_t row = first; row < limit; ++row) {
      double sum = 0;
      for (int k = offsets[row]; k < offsets[row + 1]; ++k) sum += values[k] * x[columns[k]];
      image[row] = sum;
      dot += sum * x[row];
    }
    return dot;
  }

  Array<int> offsets{0};
  Array<int> columns;
  Array<double> values;
};

void conjugate_gradients(int side) {
  Slab slab(std::int64_t{side} * side * side);
  const Rows a(side, slab);
  const std::int64_t n = slab.count;
  const std::int64_t halo = std::min<std::int64_t>(side * side + side + 1, n);
  Array<double> x(n);
  Array<double> rest(n);
  Array<double> image(n);
  Array<double> padded(n + 2 * halo);
  double* direction = &padded[halo];
  const double seconds = best_seconds([&] {
    double square = 0;
    for (std::int64_t i = 0; i != n; ++i) {
      x[i] = 0;
      direction[i] = rest[i] = static_cast<double>((slab.first + i) % 17);
      square += rest[i] * rest[i];
    }
    square = total_of(square);
    for (int step = 0; step != cg_steps; ++step) {
      const std::int64_t last_inner = std::max(halo, n - halo);
      slab.start_exchange(direction, n, halo);
      double dot = a.multiply(image.data(), direction, halo, last_inner);
      slab.finish_exchange();
      dot += a.multiply(image.data(), direction, 0, halo) +
             a.multiply(image.data(), direction, last_inner, n);
      const double length = square / total_of(dot);
      double next = 0;
      for (std::int64_t i = 0; i != n; ++i) {
        x[i] += length * direction[i];
        rest[i] -= length * image[i];
        next += rest[i] * rest[i];
      }
      next = total_of(next);
      const double turn = next / std::exchange(square, next);
      for (std::int64_t i = 0; i != n; ++i) direction[i] = rest[i] + turn * direction[i];
    }
  });
  double squares = 0;
  for (const double each : x) squares += each * each;
  report("cg", seconds, total_of(squares), 4 * n * 8);
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const double scale = argc > 1 ? std::stod(argv[1]) : 1;
  bench::heat(bench::heat_side(scale));
  bench::conjugate_gradients(bench::cg_side(scale));
  MPI_Finalize();
}
