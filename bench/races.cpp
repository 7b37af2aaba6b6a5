#include "races.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <stdexcept>

#include "derivatives.hpp"
#include "loops.hpp"
#include "peer.hpp"
#include "products.hpp"
#include "support/stopwatch.hpp"
#include "table.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr double seconds_in_turn = 0.1;

/// A trial's inputs as a peer takes them.
class Problem {
public:
  explicit Problem(const Trial& trial) {
    for (const Column& input : trial.inputs) inputs_.push_back(input.on_host());
    view_ = {inputs_.data(), inputs_.size(), trial.parameters.data(), trial.parameters.size()};
  }
  [[nodiscard]] const PeerProblem& view() const { return view_; }

private:
  std::vector<PeerArray> inputs_;
  PeerProblem view_{};
};

Contender weft_side(const Trial& trial, const weft::Backend& backend) {
  return [&trial, backend] { return support::seconds_of([&] { trial.program(backend); }); };
}

class Races {
public:
  explicit Races(Suite& suite) : suite_(suite) {
    const Options& options = suite.options;
    if (options.libraries.empty())
      throw std::runtime_error("no peers; start this by bench/run, or pass --weft-only");
    for (const std::string& path : options.libraries)
      suite.attempt("loading peers", [&] { add(library_peers(path)); });
    for (const std::string& path : options.scripts)
      suite.attempt("loading peers", [&] { add(python_peers(path, suite.inputs.is_for_gpu)); });
  }

  void run(std::vector<Workload> selected) {
    // Only JAX is their peer.
    std::erase_if(selected, [&](const Workload& workload) {
      return std::ranges::count(derivative_workloads(), workload.name, &Workload::name) != 0 &&
             std::ranges::count(peers_, workload.name, &Peer::workload) == 0;
    });
    if (selected.empty()) return;
    suite_.copy_bandwidth = copy_bandwidth();
    std::cout << "Copy bandwidth: " << gigabytes(*suite_.copy_bandwidth) << " GB/s\n";
    const Table table(
        "Ratio: the peer's time over Weft's. Of copy: Weft's bandwidth over the copy's.",
        {{"Workload", -19},
         {"Weft ms", 9},
         {"Peer", -14},
         {"Peer ms", 9},
         {"Ratio", 6},
         {"Target", 6},
         {"Of copy", 7}});
    for (const Workload& workload : selected) {
      suite_.attempt(workload.name, [&] {
        const std::vector<Peer> peers = peers_of(workload.name);
        const Trial trial = workload.make(suite_.inputs);
        std::optional<double> counted;
        for (const Peer& peer : peers) {
          suite_.attempt(workload.name, [&] {
            const double ratio = race(trial, peer, table);
            if (peer.target > 0) counted = ratio;
          });
        }
        if (workload.mean != nullptr && counted) ratios_[workload.mean].push_back(*counted);
      });
    }
    for (const auto& [mean, ratios] : ratios_) print_mean(*mean, ratios);
  }

private:
  void add(std::vector<Peer> peers) { std::ranges::move(peers, std::back_inserter(peers_)); }

  [[nodiscard]] std::vector<Peer> peers_of(std::string_view workload) const {
    std::vector<Peer> found;
    std::ranges::copy_if(peers_, std::back_inserter(found),
                         [&](const Peer& peer) { return peer.workload == workload; });
    if (found.empty()) throw std::runtime_error("there is no peer for " + std::string(workload));
    return found;
  }

  [[nodiscard]] double copy_bandwidth() const {
    const Trial trial = copy(suite_.inputs);
    const Problem problem(trial);
    const auto copier = peers_of("copy").front().open(problem.view());
    const double seconds =
        median_seconds({[&] { return copier->time(); }}, suite_.pace(seconds_in_turn)).front();
    trial.inputs.front().check_against(copier->output(0), {});
    return static_cast<double>(trial.bytes) / seconds;
  }

  [[nodiscard]] double race(const Trial& trial, const Peer& peer, const Table& table) const {
    const auto backend = weft::backend(suite_.backend.name(), {.fast_math = peer.fast_math});
    const Problem problem(trial);
    const auto rival = peer.open(problem.view());
    const std::vector<double> seconds = median_seconds(
        {weft_side(trial, backend), [&] { return rival->time(); }}, suite_.pace(seconds_in_turn));

    const Columns results = trial.program(backend);
    for (std::size_t index = 0; index != results.size(); ++index)
      results[index].check_against(rival->output(index), trial.tolerance_of(index));

    const double ratio = seconds[1] / seconds[0];
    table.add({peer.workload, milliseconds(seconds[0]), peer.name, milliseconds(seconds[1]),
               fixed(ratio, 2), peer.target > 0 ? fixed(peer.target, 2) : "-",
               trial.bytes != 0
                   ? share(static_cast<double>(trial.bytes) / seconds[0], suite_.copy_bandwidth)
                   : "-",
               peer.fast_math ? "fast_math" : "", ratio < peer.target ? "below target" : ""});
    return ratio;
  }

  /// The target is for the whole set, so a part of it has no mean.
  void print_mean(const Mean& which, const std::vector<double>& ratios) const {
    const auto count = std::ranges::count(workloads(), &which, &Workload::mean) +
                       std::ranges::count(derivative_workloads(), &which, &Workload::mean);
    if (std::ssize(ratios) != count || (suite_.inputs.is_for_gpu && !which.is_for_gpu_too)) return;
    double logs = 0;
    for (const double ratio : ratios) logs += std::log(ratio);
    const double mean = std::exp(logs / static_cast<double>(count));
    std::cout << "\nGeometric mean of " << which.name << ": " << fixed(mean, 2) << ", target "
              << fixed(which.target, 2) << (mean < which.target ? "  below target\n" : "\n");
  }

  Suite& suite_;
  std::vector<Peer> peers_;
  std::map<const Mean*, std::vector<double>> ratios_;
};

void time_alone(Suite& suite, const std::vector<Workload>& selected) {
  const bool fast_math = suite.options.fast_math;
  const weft::Backend backend = weft::backend(suite.backend.name(), {.fast_math = fast_math});
  const Table table("Weft alone. With no peer, no result is checked.",
                    {{"Workload", -19}, {"Weft ms", 9}, {"GB/s", 7}});
  for (const Workload& workload : selected) {
    suite.attempt(workload.name, [&] {
      const Trial trial = workload.make(suite.inputs);
      const double seconds =
          median_seconds({weft_side(trial, backend)}, suite.pace(seconds_in_turn)).front();
      table.add({std::string(workload.name), milliseconds(seconds),
                 gigabytes(static_cast<double>(trial.bytes) / seconds),
                 fast_math ? "fast_math" : ""});
    });
  }
}

void race_backends(Suite& suite, const std::vector<Workload>& selected, const std::string& other) {
  const weft::BackendOptions options{.fast_math = suite.options.fast_math};
  const weft::Backend own = weft::backend(suite.backend.name(), options);
  const weft::Backend peer = weft::backend(other, options);
  const Table table("Ratio: the time of " + other + ", on " + peer.device_name() +
                        ", over that of " + own.name() + '.',
                    {{"Workload", -19}, {"Weft ms", 9}, {"Peer ms", 9}, {"Ratio", 6}});
  double logs = 0;
  for (const Workload& workload : selected) {
    suite.attempt(workload.name, [&] {
      const Trial trial = workload.make(suite.inputs);
      const std::vector<double> seconds = median_seconds(
          {weft_side(trial, own), weft_side(trial, peer)}, suite.pace(seconds_in_turn));
      const Columns results = trial.program(own);
      const Columns expected = trial.program(peer);
      for (std::size_t index = 0; index != results.size(); ++index)
        results[index].check_against(expected[index].bytes(), trial.tolerance_of(index));
      logs += std::log(seconds[1] / seconds[0]);
      table.add({std::string(workload.name), milliseconds(seconds[0]), milliseconds(seconds[1]),
                 fixed(seconds[1] / seconds[0], 2)});
    });
  }
  if (suite.failures == 0)
    std::cout << "\nGeometric mean: "
              << fixed(std::exp(logs / static_cast<double>(selected.size())), 2) << '\n';
}

} // namespace

void race_workloads(Suite& suite, const Selection& selection) {
  std::vector<Workload> selected = selection.among(workloads());
  std::ranges::copy(selection.among(loop_workloads()), std::back_inserter(selected));
  std::ranges::copy(selection.among(product_workloads()), std::back_inserter(selected));
  if (!suite.options.is_weft_only)
    std::ranges::copy(selection.among(derivative_workloads()), std::back_inserter(selected));
  if (selected.empty()) return;
  if (suite.options.beside) {
    race_backends(suite, selected, *suite.options.beside);
  } else if (suite.options.is_weft_only) {
    time_alone(suite, selected);
  } else {
    Races(suite).run(selected);
  }
}

} // namespace bench
