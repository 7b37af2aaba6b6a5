// The benchmark driver: times each workload beside its peers, and checks that they agree.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "peer.hpp"
#include "support/command_line.hpp"
#include "support/stopwatch.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

struct Options {
  std::vector<std::string> filters;
  double scale = 1;
  std::vector<std::string> libraries;
  std::optional<std::string> torch_script;
};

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

Sizes sizes_for(const weft::Backend& backend, double scale) {
  const bool is_gpu = backend.name() == "ptx";
  const double full_side = is_gpu ? 16384 : 8192;
  const std::int64_t side = 16 * std::max(1L, std::lround(full_side * std::sqrt(scale) / 16));
  return {side, side * side, is_gpu ? 4 * side : side};
}

std::vector<Workload> select_workloads(const std::vector<std::string>& filters) {
  const auto matches = [](const Workload& workload, const std::string& filter) {
    return workload.name.find(filter) != std::string_view::npos;
  };
  std::vector<Workload> selected;
  std::string names;
  for (const Workload& workload : workloads()) {
    names.append(" ").append(workload.name);
    if (filters.empty() ||
        std::ranges::any_of(filters, [&](const auto& filter) { return matches(workload, filter); }))
      selected.push_back(workload);
  }
  if (selected.empty()) throw std::runtime_error("no workload matches; they are:" + names);
  return selected;
}

class Suite {
public:
  Suite(weft::Backend backend, const Options& options)
      : backend_(std::move(backend)), sizes_(sizes_for(backend_, options.scale)) {
    if (options.libraries.empty()) throw std::runtime_error("no peers; start this by bench/run");
    for (const std::string& path : options.libraries) add_peers(library_peers, path);
    if (options.torch_script) add_peers(torch_peers, *options.torch_script);
  }

  void run(const std::vector<Workload>& selected) {
    std::cout << "n = " << sizes_.n << ", matrices " << sizes_.side << " x " << sizes_.side << '\n';
    Table table(copy_bandwidth());
    for (const Workload& workload : selected) {
      attempt(workload.name, [&] {
        const std::vector<Peer> peers = peers_of(workload.name);
        const Trial trial = workload.make(sizes_);
        for (const Peer& peer : peers) attempt(workload.name, [&] { race(trial, peer, table); });
      });
    }
    table.finish();
    if (failures_ != 0) throw std::runtime_error(std::to_string(failures_) + " failed");
  }

private:
  /// A failure is reported at once, but ends the run only when the rest has been measured.
  template <class Work>
  void attempt(std::string_view what, const Work& work) {
    try {
      work();
    } catch (const std::exception& error) {
      Table::add_failure(what, error.what());
      ++failures_;
    }
  }

  void add_peers(std::vector<Peer> (*load)(const std::string&), const std::string& path) {
    attempt("loading peers", [&] { std::ranges::move(load(path), std::back_inserter(peers_)); });
  }

  [[nodiscard]] std::vector<Peer> peers_of(std::string_view workload) const {
    std::vector<Peer> found;
    std::ranges::copy_if(peers_, std::back_inserter(found),
                         [&](const Peer& peer) { return peer.workload == workload; });
    if (found.empty()) throw std::runtime_error("there is no peer for " + std::string(workload));
    return found;
  }

  [[nodiscard]] double copy_bandwidth() const {
    const Trial trial = copy(sizes_);
    const Problem problem(trial);
    const auto copier = peers_of("copy").front().open(problem.view());
    const double seconds = median_seconds({[&] { return copier->time(); }}).front();
    trial.inputs.front().check_against(copier->output(0), {});
    return static_cast<double>(trial.bytes) / seconds;
  }

  void race(const Trial& trial, const Peer& peer, Table& table) const {
    const weft::Backend backend = weft::backend(backend_.name(), {.fast_math = peer.fast_math});
    const Problem problem(trial);
    const auto rival = peer.open(problem.view());
    const std::vector<double> seconds = median_seconds({
        [&] { return support::seconds_of([&] { trial.program(backend); }); },
        [&] { return rival->time(); },
    });

    const Columns results = trial.program(backend);
    for (std::size_t index = 0; index != results.size(); ++index)
      results[index].check_against(rival->output(index), trial.tolerance);
    table.add(peer, seconds[0], seconds[1], static_cast<double>(trial.bytes));
  }

  weft::Backend backend_;
  Sizes sizes_;
  std::vector<Peer> peers_;
  int failures_ = 0;
};

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  bench::Options options;
  support::CommandLine command("Times Weft beside its peers, and checks that their results agree.");
  command.option("filter", options.filters, "Only workloads whose names contain one of these");
  // Beyond 7, the GPU's sizes no longer fit the peers' 32-bit counts.
  command.option("--scale", options.scale, 0, 7, "Multiplies the number of elements (default: 1)");
  command.option("--peers", options.libraries, "Libraries of peers; bench/run passes them");
  command.option("--torch-peers", options.torch_script, "Their script; bench/run passes it");

  return command.run(argc, argv, [&](const weft::Backend& backend) {
    const auto selected = bench::select_workloads(options.filters);
    bench::Suite(backend, options).run(selected);
  });
}
