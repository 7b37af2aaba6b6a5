// Weft's side of the benchmarks. To add one, add a function and a line to workloads.cpp, and a
// function and a line with the same name to a source under peers/openmp/ and under peers/cuda/.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <weft/backend.hpp>

#include "column.hpp"

namespace bench {

struct Sizes {
  std::int64_t side;   ///< Of a matrix. It is a multiple of 16, so peers may work in fours.
  std::int64_t n;      ///< Of a vector: `side * side`.
  std::int64_t bodies; ///< Of a problem whose work is quadratic.
};

/// A workload at one size, with its inputs made.
struct Trial {
  Columns inputs{};                 ///< For the peer.
  std::vector<double> parameters{}; ///< For the peer.
  std::int64_t bytes = 0;           ///< The least that must move to and from memory.
  Tolerance tolerance{};
  /// What is timed: building the program and running it.
  std::function<Columns(const weft::Backend&)> program{};
};

struct Workload {
  std::string_view name;
  Trial (*make)(Sizes);
};

std::span<const Workload> workloads();

/// The yardstick. Only the peer has a program.
Trial copy(Sizes sizes);

} // namespace bench
