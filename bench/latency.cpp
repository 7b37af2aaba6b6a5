#include "latency.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include <weft/weft.hpp>

#include "probes.hpp"
#include "process.hpp"
#include "support/stopwatch.hpp"
#include "tests/support/temporary_folder.hpp"

using namespace weft;
using test::TemporaryFolder;

namespace bench {
namespace {

struct Unit {
  const char* name;
  double scale;
};
constexpr Unit in_seconds{"s", 1};
constexpr Unit in_milliseconds{"ms", 1e3};
constexpr Unit in_microseconds{"us", 1e6};
constexpr Unit in_times{"times", 1};

/// In a row's unit; 0 for none.
struct Limits {
  double cpu = 0;
  double gpu = 0;

  [[nodiscard]] double on(const Backend& backend) const {
    if (backend.name() == "cpu") return cpu;
    return backend.name() == "ptx" ? gpu : 0;
  }
};

void add_row(const Table& table, const std::string& name, double value, Unit unit, double limit,
             const std::string& note = "") {
  const double scaled = value * unit.scale;
  table.add({name, fixed(scaled, 2), limit > 0 ? fixed(limit, 1) : "-", unit.name, note,
             limit > 0 && scaled > limit ? "over limit" : ""});
}

/// The figures of one probe, over several new processes.
class Samples {
public:
  Samples(const Suite& suite, std::string probe, std::size_t figures)
      : backend_name_(suite.backend.name()), probe_(std::move(probe)), figures_(figures) {}

  /// The CUDA driver keeps what it makes of PTX in a cache of its own, so that one moves too.
  void take(const TemporaryFolder& caches) {
    std::istringstream output(run_process({"env", "WEFT_CACHE_DIR=" + caches.path() + "/weft",
                                           "CUDA_CACHE_PATH=" + caches.path() + "/cuda",
                                           std::filesystem::read_symlink("/proc/self/exe"),
                                           std::string(probe_option), probe_, backend_name_})
                                  .output);
    for (std::vector<double>& figure : figures_) output >> figure.emplace_back();
    if (!output) throw std::runtime_error("the probe printed too few figures");
  }

  [[nodiscard]] double operator[](std::size_t figure) const { return median(figures_[figure]); }

private:
  std::string backend_name_;
  std::string probe_;
  std::vector<std::vector<double>> figures_;
};

int process_count(const Suite& suite) { return suite.options.is_once ? 1 : 3; }

/// Of a probe that prints the seconds of a first run, and then the kernels that it compiled.
std::string kernels_compiled(const Samples& samples) {
  return "kernels compiled: " + fixed(samples[1], 0);
}

void first_run(const Suite& suite, const Table& table) {
  Samples empty(suite, "first-run", 2);
  Samples warm = empty;
  for (int count = process_count(suite); count != 0; --count) {
    const TemporaryFolder caches;
    empty.take(caches);
    warm.take(caches);
  }
  const auto add = [&](const std::string& name, const Samples& samples, Limits limits) {
    add_row(table, name, samples[0], in_milliseconds, limits.on(suite.backend),
            kernels_compiled(samples));
  };
  add("first-run, empty cache", empty, {.cpu = 50, .gpu = 200});
  add("first-run, warm cache", warm, {.cpu = 10, .gpu = 10});
}

void first_sort(const Suite& suite, const Table& table) {
  Samples samples(suite, "first-sort", 2);
  for (int count = process_count(suite); count != 0; --count) samples.take(TemporaryFolder());
  add_row(table, "first-sort", samples[0], in_milliseconds, Limits{.gpu = 300}.on(suite.backend),
          kernels_compiled(samples));
}

/// It has no limit, since what threads can gain depends on the cores.
void many_kernels(const Suite& suite, const Table& table) {
  Samples serial(suite, "many-kernels-one-thread", 2);
  Samples parallel(suite, "many-kernels", 2);
  for (int count = process_count(suite); count != 0; --count) {
    serial.take(TemporaryFolder());
    parallel.take(TemporaryFolder());
  }
  add_row(table, "many-kernels, one thread", serial[0], in_milliseconds, 0,
          kernels_compiled(serial));
  add_row(table, "many-kernels, all threads", parallel[0], in_milliseconds, 0,
          kernels_compiled(parallel) + "; " + fixed(serial[0] / parallel[0], 2) + " times sooner");
}

void cholesky(const Suite& suite, const Table& table) {
  Samples samples(suite, "cholesky", 2);
  for (int count = process_count(suite); count != 0; --count) samples.take(TemporaryFolder());
  add_row(table, "cholesky", samples[0], in_seconds, Limits{.cpu = 1, .gpu = 1}.on(suite.backend),
          kernels_compiled(samples));
}

/// One call is too short for the clock.
template <class Work>
Contender in_batches(Work work) {
  constexpr int calls = 100;
  return [=] {
    const auto batch = [&] {
      for (int call = 0; call != calls; ++call) work();
    };
    return support::seconds_of(batch) / calls;
  };
}

void small_dot(const Suite& suite, const Table& table) {
  const Vector<float> x = random_wholes(1000);
  const Vector<float> y = random_wholes(1000);
  const auto dot = [](Acc<Vector<float>> a, Acc<Vector<float>> b) { return sum(a * b); };
  const auto compiled = compile(suite.backend, dot);
  const auto by_run = [&] { return run(suite.backend, dot(use(x), use(y))); };
  const auto by_call = [&] { return compiled(x, y); };
  const std::vector<double> seconds =
      median_seconds({in_batches(by_run), in_batches(by_call)}, suite.pace(0.001));

  const float expected =
      std::inner_product(x.span().begin(), x.span().end(), y.span().begin(), 0.0F);
  if (by_run()() != expected || by_call()() != expected)
    throw std::runtime_error("the dot product is wrong");
  add_row(table, "small-dot, run", seconds[0], in_microseconds,
          Limits{.cpu = 10}.on(suite.backend));
  add_row(table, "small-dot, compiled", seconds[1], in_microseconds,
          Limits{.cpu = 1.5, .gpu = 20}.on(suite.backend));
}

void jit_growth(const Suite& suite, const Table& table) {
  Samples seconds(suite, "jit-growth", 4);
  for (int count = process_count(suite); count != 0; --count) seconds.take(TemporaryFolder());
  const auto add = [&](const std::string& name, double small, double large) {
    add_row(table, name, large / small, in_times, Limits{.cpu = 12, .gpu = 12}.on(suite.backend),
            fixed(small * 1e3, 1) + " ms to " + fixed(large * 1e3, 1) + " ms");
  };
  add("jit-growth, one kernel", seconds[0], seconds[1]);
  add("jit-growth, many kernels", seconds[2], seconds[3]);
}

void user_program(const Suite& suite, const Table& table) {
  const std::string name = "user-program";
  if (!suite.options.checkout) {
    table.add({name, "-", "-", "", "skipped: it needs the headers of a checkout"});
    return;
  }
  const std::string& root = *suite.options.checkout;
  const TemporaryFolder folder;
  const Finished compiler =
      run_process({"g++", "-std=c++20", "-O2", "-I", root + "/dsl/include", "-c",
                   root + "/bench/user/thirty_lines.cpp", "-o", folder.path() + "/program.o"});
  add_row(table, name, compiler.cpu_seconds, in_seconds, 3, "CPU time of g++ -O2 -c");
}

} // namespace

std::span<const Latency> latencies() {
  static constexpr auto table = std::to_array<Latency>({
      {"first-run", first_run},
      {"first-sort", first_sort},
      {"many-kernels", many_kernels},
      {"cholesky", cholesky},
      {"small-dot", small_dot},
      {"jit-growth", jit_growth},
      {"user-program", user_program},
  });
  return table;
}

void measure_latencies(Suite& suite, const Selection& selection) {
  const std::vector<Latency> selected = selection.among(latencies());
  if (selected.empty()) return;
  const Table table("Less is better.", {{"Latency", -25}, {"Weft", 8}, {"Limit", 6}, {"Unit", -5}});
  for (const Latency& latency : selected)
    suite.attempt(latency.name, [&] { latency.measure(suite, table); });
}

} // namespace bench
