#include <iomanip>

#include <weft/profile.hpp>

#include "dsl/src/ir/text_stream.hpp"
#include "dsl/src/run/boundary.hpp"
#include "dsl/src/run/engine.hpp"
#include "dsl/src/run/log.hpp"
#include "dsl/src/run/stopwatch.hpp"

namespace weft {

RunProfile detail::profile(const Backend& backend, const ArrayExprs& results) {
  RunProfile measured;
  const ir::Stopwatch stopwatch;
  ir::at_boundary([&] {
    const ir::Program program({}, results);
    const auto executable = backend.engine().prepare(program);
    measured.compile_seconds = stopwatch.seconds();
    std::ignore = executable->run(program.bindings(), {backend.run_options(), {}, &measured});
  });
  measured.total_seconds = stopwatch.seconds();
  return measured;
}

std::ostream& operator<<(std::ostream& out, const RunProfile& profile) {
  ir::TextStream table; // The caller's stream keeps its own format.
  const auto row = [&](const auto& time, const auto& launches, const auto& megabytes,
                       const auto& bandwidth, const std::string& name) {
    table << std::setw(13) << time << std::setw(10) << launches << std::setw(12) << megabytes
          << std::setw(10) << bandwidth << "  " << name << '\n';
  };
  table << std::fixed << std::setprecision(1);
  row("time", "launches", "MB", "GB/s", "what");
  for (const KernelProfile& kernel : profile.kernels) {
    row(ir::milliseconds_text(kernel.seconds), kernel.launches,
        static_cast<double>(kernel.bytes) / 1e6, kernel.bytes_per_second() / 1e9, kernel.name);
  }
  row(ir::milliseconds_text(profile.compile_seconds), "", "", "", "compiling");
  row(ir::milliseconds_text(profile.transfer_seconds), "", "", "", "transfers");
  row(ir::milliseconds_text(profile.total_seconds), "", "", "", "in all");
  return out << table.view();
}

} // namespace weft
