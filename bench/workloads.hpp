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
#include "inputs.hpp"

namespace bench {

/// A workload at one size, with its inputs made.
struct Trial {
  Columns inputs{};                      ///< For the peer.
  std::vector<double> parameters{};      ///< For the peer.
  std::int64_t bytes = 0;                ///< The least that must move to and from memory.
  std::vector<Tolerance> tolerances{{}}; ///< One for each result, or one for all.
  /// What is timed: building the program and running it.
  std::function<Columns(const weft::Backend&)> program{};
  /// For a derivative: the function by itself, and how many times as long `program` may take.
  std::function<Columns(const weft::Backend&)> value{};
  double cost_limit = 0;

  [[nodiscard]] Tolerance tolerance_of(std::size_t result) const {
    return tolerances.at(tolerances.size() == 1 ? 0 : result);
  }
};

/// A geometric mean of ratios, each against the peer that has the workload's target.
struct Mean {
  std::string_view name;
  double target;
  bool is_for_gpu_too;
};

struct Workload {
  std::string_view name;
  Trial (*make)(Inputs&);
  const Mean* mean = nullptr; ///< The one that it counts towards.
};

std::span<const Workload> workloads();

/// The yardstick. Only the peer has a program.
Trial copy(Inputs& inputs);

} // namespace bench
