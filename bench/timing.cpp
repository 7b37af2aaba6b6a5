#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <thread>

namespace bench {
namespace {

constexpr int turns = 3;
constexpr int fewest_runs_in_turn = 3;
constexpr int most_runs_in_turn = 100;

/// OpenMP's and TBB's idle threads spin for a while before they sleep.
void wait_until_idle() {
  using namespace std::chrono_literals;
  // Longer than a scheduler tick, which is how often other threads' time is added up.
  constexpr auto window = 20ms;
  constexpr std::clock_t idle = CLOCKS_PER_SEC / 500;
  for (auto waited = 0ms; waited < 1s; waited += window) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(window);
    if (std::clock() - before < idle) return;
  }
}

void take_turn(const Contender& contender, double seconds_in_turn, std::vector<double>& samples) {
  wait_until_idle();
  contender(); // Wakes its threads; the first time, it also compiles and uploads.
  double total = 0;
  for (int runs = 0; runs != most_runs_in_turn; ++runs) {
    if (runs >= fewest_runs_in_turn && total >= seconds_in_turn) break;
    total += samples.emplace_back(contender());
  }
}

double second_run(const Contender& contender) {
  contender();
  return contender();
}

} // namespace

std::vector<double> median_seconds(const std::vector<Contender>& contenders, Pace pace) {
  std::vector<double> medians;
  if (pace.is_once) {
    for (const Contender& contender : contenders) medians.push_back(second_run(contender));
    return medians;
  }
  std::vector<std::vector<double>> samples(contenders.size());
  for (int turn = 0; turn != turns; ++turn)
    for (std::size_t k = 0; k != contenders.size(); ++k)
      take_turn(contenders[k], pace.seconds_in_turn, samples[k]);
  for (const std::vector<double>& times : samples) medians.push_back(median(times));
  return medians;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

} // namespace bench
