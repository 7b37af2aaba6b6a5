// The caller's floating-point mode neither changes a result nor is changed.
#include <cfenv>
#include <limits>

#include <doctest/doctest.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#else
#include <fpu_control.h>
#endif

#include <weft/weft.hpp>

namespace weft::test {
namespace {

#ifdef __x86_64__
unsigned control_word() { return _mm_getcsr(); }
void flush_subnormals() { _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
#else
unsigned control_word() {
  fpu_control_t word = 0;
  _FPU_GETCW(word);
  return word;
}
void flush_subnormals() { _FPU_SETCW(control_word() | 1U << 24); }
#endif

struct Mode {
  unsigned control = control_word();
  int rounding = std::fegetround();
  int traps = fegetexcept();
  int flags = std::fetestexcept(FE_ALL_EXCEPT);

  friend bool operator==(const Mode&, const Mode&) = default;
};

/// Rounds upwards, flushes subnormals and traps, while `body` runs.
void in_hostile_mode(const std::function<void()>& body) {
  std::fesetenv(FE_DFL_ENV);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  flush_subnormals();
  const Mode before;
  body();
  const Mode after;
  std::fesetenv(FE_DFL_ENV);
  CHECK(after == before);
}

TEST_CASE("results are IEEE's in any mode, and the mode and its flags are left as found") {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  constexpr float endless = std::numeric_limits<float>::infinity();
  constexpr std::int64_t size = 1 << 20;
  for (const char* name : {"interpreter", "cpu"}) {
    CAPTURE(name);
    const Vector<float> inputs{tiny, 1, 3e38F};
    const auto few = [](Acc<Vector<float>> xs, Exp<float> nudge) {
      return xs + xs + nudge * nudge / 8 * xs;
    };
    const auto many = minimum(compute(fill(shape(name[0] == 'c' ? size : 9), tiny)) * 2);
    const auto folded = unit(Exp<float>(1) + Exp<float>(1e-10F) + min(Exp<float>(1) / 0.0F, 0.0F));
    Vector<float> by_run;
    Vector<float> by_call;
    Scalar<float> on_workers;
    Scalar<float> on_host;
    in_hostile_mode([&] {
      const Backend device = backend(name);
      by_run = run(device, few(use(inputs), 1e-5F));
      by_call = compile(device, few)(inputs, 1e-5F);
      std::tie(on_workers, on_host) = run(device, many, folded);
      if (name[0] == 'c') CHECK_FALSE(explain(device, folded).source().empty());
      CHECK_THROWS_AS(run(device, gather(Vector<int>{3}, inputs)), IndexError);
    });
    CHECK(by_run == Vector<float>{2 * tiny, 2, endless});
    CHECK(by_call == by_run);
    CHECK(on_workers() == 2 * tiny);
    CHECK(on_host() == 1);
  }
}

} // namespace
} // namespace weft::test
