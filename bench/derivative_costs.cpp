#include <string>

#include "derivatives.hpp"
#include "support/stopwatch.hpp"
#include "table.hpp"

namespace bench {
namespace {

constexpr double seconds_in_turn = 0.05;

void measure(Suite& suite, const Workload& workload, const Table& table) {
  const Trial trial = workload.make(suite.inputs);
  const auto contender = [&](const auto& program) {
    return [&] { return support::seconds_of([&] { program(suite.backend); }); };
  };
  suite.backend.release_memory();
  const auto before = static_cast<double>(suite.backend.stats().bytes_in_use);
  Pace pace = suite.pace(seconds_in_turn);
  pace.is_once |= trial.inputs.empty();
  const std::vector<double> seconds =
      median_seconds({contender(trial.value), contender(trial.program)}, pace);
  const double cost = seconds[1] / seconds[0];
  const bool has_limit = trial.cost_limit > 0;
  table.add(
      {std::string(workload.name), milliseconds(seconds[0]), milliseconds(seconds[1]),
       fixed(cost, 2), has_limit ? fixed(trial.cost_limit, 2) : "-",
       fixed((static_cast<double>(suite.backend.stats().peak_bytes_in_use) - before) / (1 << 20),
             0),
       has_limit && cost > trial.cost_limit ? "over limit" : ""});
}

} // namespace

void measure_derivatives(Suite& suite, const Selection& selection) {
  const std::vector<Workload> selected = selection.among(derivative_workloads());
  if (selected.empty()) return;
  const Table table("Cost: the time of the value and its derivatives, over that of the value.",
                    {{"Derivative", -19},
                     {"Value ms", 9},
                     {"Both ms", 9},
                     {"Cost", 6},
                     {"Limit", 5},
                     {"Peak MiB", 8}});
  for (const Workload& workload : selected)
    suite.attempt(workload.name, [&] { measure(suite, workload, table); });
}

} // namespace bench
