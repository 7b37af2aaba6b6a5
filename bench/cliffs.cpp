#include "cliffs.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "loops.hpp"
#include "products.hpp"
#include "support/stopwatch.hpp"
#include "table.hpp"

namespace bench {
namespace {

constexpr double seconds_in_turn = 0.02;

std::vector<Cliff> all_cliffs() {
  std::vector<Cliff> all(cliffs().begin(), cliffs().end());
  std::ranges::copy(loop_cliffs(), std::back_inserter(all));
  std::ranges::copy(product_cliffs(), std::back_inserter(all));
  return all;
}

void measure(Suite& suite, const Cliff& cliff, const Table& table) {
  const std::vector<Cliff> all = all_cliffs();
  const CliffTrial trial = cliff.make(suite.inputs);
  const CliffTrial best = std::ranges::find(all, cliff.best_case, &Cliff::name)->make(suite.inputs);
  const auto contender = [&](const CliffTrial& each) {
    return [&] { return support::seconds_of([&] { each.program(suite.backend); }); };
  };
  const std::vector<double> seconds =
      median_seconds({contender(trial), contender(best)}, suite.pace(seconds_in_turn));

  const Columns results = trial.program(suite.backend);
  const Columns expected = trial.expected();
  for (std::size_t index = 0; index != expected.size(); ++index)
    results.at(index).check_against(expected[index].bytes(), trial.tolerance);

  const double bandwidth = static_cast<double>(trial.bytes) / seconds[0];
  const double best_bandwidth = static_cast<double>(best.bytes) / seconds[1];
  const double slowdown = best_bandwidth / bandwidth;
  table.add({std::string(cliff.name), milliseconds(seconds[0]), gigabytes(bandwidth),
             std::string(cliff.best_case), gigabytes(best_bandwidth), fixed(slowdown, 2),
             fixed(cliff.limit, 2), share(bandwidth, suite.copy_bandwidth),
             slowdown > cliff.limit ? "over limit" : ""});
}

} // namespace

void measure_cliffs(Suite& suite, const Selection& selection) {
  const std::vector<Cliff> selected = selection.among<Cliff>(all_cliffs());
  if (selected.empty()) return;
  const Table table("Slowdown: the time for each byte read or written, over the best case's.",
                    {{"Cliff", -22},
                     {"Weft ms", 9},
                     {"GB/s", 7},
                     {"Best case", -17},
                     {"GB/s", 7},
                     {"Slowdown", 8},
                     {"Limit", 5},
                     {"Of copy", 7}});
  for (const Cliff& cliff : selected)
    suite.attempt(cliff.name, [&] { measure(suite, cliff, table); });
}

} // namespace bench
