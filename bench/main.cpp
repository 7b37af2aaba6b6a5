// The benchmark driver: workloads beside their peers, awkward cases beside their best, and latency.
#include <iostream>
#include <stdexcept>
#include <string>

#include "cliffs.hpp"
#include "derivatives.hpp"
#include "latency.hpp"
#include "loops.hpp"
#include "probes.hpp"
#include "products.hpp"
#include "races.hpp"
#include "support/command_line.hpp"
#include "transfers.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

void run(const Options& options, const weft::Backend& backend, const Selection& selection) {
  if (options.fast_math && !options.is_weft_only && !options.beside)
    throw std::runtime_error("--fast-math needs --weft-only or --beside; any other peer decides");
  Suite suite{options, backend};
  const Inputs& inputs = suite.inputs;
  std::cout << "n = " << inputs.n << ", matrices " << inputs.side << " x " << inputs.side << '\n';
  race_workloads(suite, selection);
  measure_cliffs(suite, selection);
  measure_derivatives(suite, selection);
  measure_transfers(suite, selection);
  measure_latencies(suite, selection);
  if (suite.failures != 0) throw std::runtime_error(std::to_string(suite.failures) + " failed");
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  // Before anything else, since a probe times the start of the back end too.
  if (argc == 4 && argv[1] == probe_option) return run_probe(argv[2], argv[3]);

  Options options;
  bool wants_list = false;
  support::CommandLine command("Times Weft against its targets, and checks its results.");
  command.option("filter", options.filters,
                 "A case's whole name, or any part of section/name. The sections are workloads, "
                 "cliffs, loops, products, derivatives, transfers and latency");
  command.flag("--list", wants_list, "Names the cases that would run");
  // Beyond 7, the GPU's sizes no longer fit the peers' 32-bit counts.
  command.option("--scale", options.scale, 0, 7, "Multiplies the number of elements (default: 1)");
  command.flag("--weft-only", options.is_weft_only, "Times the workloads with no peers");
  command.option("--beside", options.beside,
                 "Times the workloads with another back end as the peer");
  command.flag("--fast-math", options.fast_math, "With --weft-only or --beside, uses fast_math");
  command.flag("--once", options.is_once, "Times one warm run of each, for a check or a profile");
  command.option("--peers", options.libraries, "Libraries of peers; bench/run passes them");
  command.option("--python-peers", options.scripts, "Scripts of peers; bench/run passes them");
  command.option("--checkout", options.checkout, "Weft's source tree; bench/run passes it");

  return command.run(argc, argv, [&](const weft::Backend& backend) {
    const Selection selection(
        {section_of("workloads", workloads()), section_of("cliffs", cliffs()),
         section_of("loops", loop_workloads()), section_of("loops", loop_cliffs()),
         section_of("products", product_workloads()), section_of("products", product_cliffs()),
         section_of("derivatives", derivative_workloads()), section_of("transfers", transfers()),
         section_of("latency", latencies())},
        options.filters);
    if (wants_list) {
      for (const std::string& path : selection.paths()) std::cout << path << '\n';
    } else {
      run(options, backend, selection);
    }
  });
}
