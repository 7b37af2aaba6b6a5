// Plain CUDA for the n-body, conjugate-gradient and k-means samples.
#include <array>
#include <cfloat>
#include <utility>

#include "cuda/gpu.cuh"

using namespace peer;

namespace {

/// Three positions, three velocities and the mass.
struct Bodies {
  double* fields[7];
};

/// A thread for each body. The others pass through shared memory, a block's worth at a time.
__global__ void __launch_bounds__(block_size)
    advance(int n, double dt, double softening, Bodies now, Bodies next) {
  __shared__ double2 tile[block_size][2];
  const int i = min(static_cast<int>(thread_index()), n - 1);
  const double own[3] = {now.fields[0][i], now.fields[1][i], now.fields[2][i]};
  double pull[3] = {};
  for (int start = 0; start < n; start += block_size) {
    const int j = min(start + threadIdx.x, n - 1);
    tile[threadIdx.x][0] = {now.fields[0][j], now.fields[1][j]};
    tile[threadIdx.x][1] = {now.fields[2][j], start + threadIdx.x < n ? now.fields[6][j] : 0};
    __syncthreads();
#pragma unroll 8
    for (const auto& [xy, zm] : tile) {
      const double d[3] = {xy.x - own[0], xy.y - own[1], zm.x - own[2]};
      const double inverse = rsqrt(softening + d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
      const double scale = zm.y * inverse * inverse * inverse;
      for (int axis = 0; axis < 3; ++axis) pull[axis] += scale * d[axis];
    }
    __syncthreads();
  }
  if (thread_index() >= n) return;
  for (int axis = 0; axis < 3; ++axis) {
    const double velocity = now.fields[3 + axis][i];
    next.fields[axis][i] = own[axis] + dt * velocity;
    next.fields[3 + axis][i] = velocity + dt * pull[axis];
  }
  next.fields[6][i] = now.fields[6][i];
}

Timed gravity(Job& job) {
  const auto n = static_cast<int>(job.extent(0));
  const auto steps = job.parameter<int>(0);
  const auto dt = job.parameter<double>(1);
  const auto softening = job.parameter<double>(2);
  Bodies start{};
  std::array<Bodies, 2> states{};
  for (int k = 0; k != 7; ++k) {
    start.fields[k] = const_cast<double*>(job.input<double>(k));
    states[0].fields[k] = job.output<double>(n);
    states[1].fields[k] = job.scratch<double>(n);
  }
  return [=] {
    for (int left = steps; left != 0; --left) {
      advance<<<blocks_for(n), block_size>>>(
          n, dt, softening, left == steps ? start : states[left % 2], states[(left - 1) % 2]);
    }
  };
}

struct Solver {
  std::int64_t n;
  const int* offsets;
  const int* columns;
  const double* values;
  double *x, *r, *p, *q;
};

/// The two dot products of a step. They stay on the device.
struct Products {
  double square;
  double curvature;
};

constexpr int threads_per_row = 8;

__global__ void begin_solving(Solver s, const double* __restrict__ b, Products* first) {
  double own = 0;
  for (std::int64_t i = thread_index(); i < s.n; i += gridDim.x * block_size) {
    s.x[i] = 0;
    s.r[i] = s.p[i] = b[i];
    own += b[i] * b[i];
  }
  add_across_block(&first->square, own);
}

/// q = A p, and p . q
__global__ void multiply(Solver s, Products* step) {
  constexpr int rows_per_block = block_size / threads_per_row;
  const int part = threadIdx.x % threads_per_row;
  double own = 0;
  for (std::int64_t first = blockIdx.x * rows_per_block; first < s.n;
       first += gridDim.x * rows_per_block) {
    const std::int64_t row = first + threadIdx.x / threads_per_row;
    double total = 0;
    if (row < s.n) {
      const int limit = s.offsets[row + 1];
#pragma unroll 4
      for (int k = s.offsets[row] + part; k < limit; k += threads_per_row)
        total += __ldg(s.values + k) * __ldg(s.p + __ldg(s.columns + k));
    }
    for (int distance = threads_per_row / 2; distance != 0; distance /= 2)
      total += __shfl_down_sync(~0U, total, distance, threads_per_row);
    if (row < s.n && part == 0) {
      s.q[row] = total;
      own += total * s.p[row];
    }
  }
  add_across_block(&step->curvature, own);
}

__global__ void update_residual(Solver s, Products* step) {
  const double length = step->square / step->curvature;
  double own = 0;
  for (std::int64_t i = thread_index(); i < s.n; i += gridDim.x * block_size) {
    const double rest = s.r[i] -= length * s.q[i];
    own += rest * rest;
  }
  add_across_block(&step[1].square, own);
}

__global__ void move_and_turn(Solver s, const Products* step) {
  const std::int64_t i = thread_index();
  if (i >= s.n) return;
  const double direction = s.p[i];
  s.x[i] += step->square / step->curvature * direction;
  s.p[i] = s.r[i] + step[1].square / step->square * direction;
}

Timed conjugate_gradients(Job& job) {
  const std::int64_t n = job.extent(3);
  const auto tolerance = job.parameter<double>(0);
  const auto most_steps = job.parameter<int>(1);
  const Solver s{n,
                 job.input<int>(0),
                 job.input<int>(1),
                 job.input<double>(2),
                 job.output<double>(n),
                 job.scratch<double>(n),
                 job.scratch<double>(n),
                 job.scratch<double>(n)};
  const auto* b = job.input<double>(3);
  auto* steps = job.scratch<Products>(most_steps + 1);
  return [=] {
    const auto square_at = [&](int step) {
      double square = 0;
      check(cudaMemcpy(&square, &steps[step].square, sizeof square, cudaMemcpyDeviceToHost));
      return square;
    };
    cudaMemsetAsync(steps, 0, (most_steps + 1) * sizeof(Products));
    begin_solving<<<resident_blocks, block_size>>>(s, b, steps);
    const double goal = tolerance * tolerance * square_at(0);
    for (int step = 0; step != most_steps && square_at(step) > goal; ++step) {
      multiply<<<8 * resident_blocks, block_size>>>(s, steps + step);
      update_residual<<<resident_blocks, block_size>>>(s, steps + step);
      move_and_turn<<<blocks_for(n), block_size>>>(s, steps + step);
    }
  };
}

struct Clusters {
  int n, k, fours; ///< Pixels go in fours.
  const uchar4* images;
  float4* centroids;
  int* totals; ///< For each centroid its pixels, and then the counts.
};

constexpr int most_fours_per_lane = 8;

/// A warp holds an image in registers, labels it, and adds it to its block's totals.
__global__ void __launch_bounds__(block_size) label_and_add(Clusters c) {
  extern __shared__ int totals[];
  const int cells = 4 * c.k * c.fours;
  for (int k = threadIdx.x; k < cells + c.k; k += block_size) totals[k] = 0;
  __syncthreads();
  const int lane = threadIdx.x % warp_size;
  for (std::int64_t i = thread_index() / warp_size; i < c.n; i += gridDim.x * warps_per_block) {
    const auto for_each_four = [&](auto f) {
#pragma unroll
      for (int k = 0; k < most_fours_per_lane; ++k)
        if (const int j = k * warp_size + lane; j < c.fours) f(k, j);
    };
    float4 own[most_fours_per_lane];
    for_each_four([&](int k, int j) {
      const uchar4 four = __ldg(c.images + i * c.fours + j);
      own[k] = make_float4(four.x, four.y, four.z, four.w);
    });
    int label = 0;
    float least = FLT_MAX;
    for (int centroid = 0; centroid < c.k; ++centroid) {
      float distance = 0;
      for_each_four([&](int k, int j) {
        const float4 mean = __ldg(c.centroids + centroid * c.fours + j);
        for (const float d :
             {own[k].x - mean.x, own[k].y - mean.y, own[k].z - mean.z, own[k].w - mean.w})
          distance += d * d;
      });
      distance = across_warp(distance);
      if (distance < least) least = distance, label = centroid;
    }
    // Each pixel of a four has its own plane, so that the lanes use different banks.
    for_each_four([&](int k, int j) {
      int plane = 0;
      for (const float pixel : {own[k].x, own[k].y, own[k].z, own[k].w})
        atomicAdd(totals + (plane++ * c.k + label) * c.fours + j, static_cast<int>(pixel));
    });
    if (lane == 0) atomicAdd(totals + cells + label, 1);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < cells + c.k; k += block_size) atomicAdd(c.totals + k, totals[k]);
}

__global__ void start_centroids(Clusters c) {
  const std::int64_t j = thread_index();
  if (j >= c.k * c.fours) return;
  c.centroids[j] = make_float4(c.images[j].x, c.images[j].y, c.images[j].z, c.images[j].w);
}

__global__ void move_centroids(Clusters c) {
  const std::int64_t j = thread_index();
  const int plane = c.k * c.fours;
  if (j >= plane) return;
  const float count = c.totals[4 * plane + j / c.fours];
  const auto mean = [&](int k) { return c.totals[k * plane + j] / count; };
  if (count > 0) c.centroids[j] = {mean(0), mean(1), mean(2), mean(3)};
}

Timed k_means(Job& job) {
  const auto pixels = static_cast<int>(job.extent(0, 1));
  if (pixels % 4 != 0 || pixels > 4 * most_fours_per_lane * warp_size)
    throw std::invalid_argument("the images' size is wrong");
  const auto k = job.parameter<int>(0);
  const auto rounds = job.parameter<int>(1);
  const std::size_t bytes = (k * pixels + k) * sizeof(int);
  const Clusters c{static_cast<int>(job.extent(0, 0)),
                   k,
                   pixels / 4,
                   job.input<uchar4>(0),
                   job.output<float4>(k * pixels / 4),
                   job.scratch<int>(k * pixels + k)};
  return [=] {
    start_centroids<<<blocks_for(c.k * c.fours), block_size>>>(c);
    for (int round = 0; round != rounds; ++round) {
      cudaMemsetAsync(c.totals, 0, bytes);
      label_and_add<<<resident_blocks / 2, block_size, bytes>>>(c);
      move_centroids<<<blocks_for(c.k * c.fours), block_size>>>(c);
    }
  };
}

} // namespace

// Where torch.compile can run an application, it has the target.
const PeerLibrary* peer_library() {
  return Library<Gpu>::of({
      {"gravity", "CUDA", 0.95, gravity},
      {"cg", "CUDA", application_target, conjugate_gradients},
      {"k-means", "CUDA", 0.95, k_means},
  });
}
