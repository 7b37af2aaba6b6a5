// Cancelling a run, and following its progress.
#include "tests/support/test.hpp"

#include <stdexcept>
#include <thread>

#include <weft/run_options.hpp>

namespace weft::test {
namespace {

using IntVector = Acc<Vector<int>>;

/// The host decides each trip, so a device is never waited for.
IntVector endless(const IntVector& xs) {
  return awhile([](const IntVector& v) { return v.size() > 0; },
                [](const IntVector& v) { return v + 1; }, xs);
}

TEST_CASE("progress is reported after each trip") {
  const auto test = [](const IntVector& v) { return v(0) < 3; };
  const auto step = [](const IntVector& v) { return v + 1; };
  const std::string line = next_line();
  const auto loop = awhile(test, step, use(Vector<int>{0}));
  on_each_backend([&](const Backend& backend) {
    std::vector<std::int64_t> trips;
    const auto note = [&](const Progress& progress) {
      trips.push_back(progress.trips);
      CHECK(progress.place.ends_with(line));
    };
    CHECK(run(backend.with({.progress = note}), loop) == Vector<int>{3});
    run(backend, loop);
    CHECK(trips == std::vector<std::int64_t>{1, 2, 3});
    const auto refuse = [](const Progress& /*progress*/) { throw std::domain_error("enough"); };
    check_throws<std::domain_error>([&] { run(backend.with({.progress = refuse}), loop); });
  });
}

TEST_CASE("a stop token ends a loop, and leaves nothing behind") {
  on_each_backend([](const Backend& backend) {
    const auto function = compile(backend, endless);
    const std::int64_t in_use = backend.stats().bytes_in_use;
    std::stop_source source;
    const auto stop_at_five = [&](const Progress& progress) {
      if (progress.trips == 5) source.request_stop();
    };
    const RunOptions options{.stop = source.get_token(), .progress = stop_at_five};
    check_throws<CancelledError>([&] { function.with(options)(Vector<int>{0}); },
                                 {"awhile", "trip 5"});
    check_throws<CancelledError>([&] { run(backend.with(options), unit(1)); }, {"before"});
    CHECK(backend.stats().bytes_in_use == in_use);
    check_still_works(backend, Location::current());
  });
}

TEST_CASE("another thread can cancel a run") {
  on_each_backend([](const Backend& backend) {
    std::stop_source source;
    const std::int64_t enough = backend.stats().kernels_launched + 20;
    const std::jthread canceller([&](const std::stop_token& gives_up) {
      while (backend.stats().kernels_launched < enough && !gives_up.stop_requested())
        std::this_thread::yield();
      source.request_stop();
    });
    check_throws<CancelledError>(
        [&] { run(backend.with({.stop = source.get_token()}), endless(Vector<int>{0})); },
        {"trip"});
  });
}

} // namespace
} // namespace weft::test
