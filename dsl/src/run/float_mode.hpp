#pragma once

#include <cfenv>
#include <optional>

#include <fpu_control.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace weft::ir {

/// While this lives, the thread rounds to nearest, keeps subnormals and traps nothing. Then its own
/// mode and flags come back. A program built with -ffast-math flushes subnormals on every thread.
#ifdef __x86_64__
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    // The C library takes the rounding mode from the x87 unit, whose whole state is slow to save.
    fpu_control_t x87 = 0;
    _FPU_GETCW(x87);
    if (x87 != _FPU_DEFAULT) {
      std::fegetenv(&whole_.emplace());
      std::fesetenv(FE_DFL_ENV);
    }
    if ((sse_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (whole_) std::fesetenv(&*whole_);
    if (_mm_getcsr() != sse_) _mm_setcsr(sse_);
  }

private:
  unsigned sse_ = _mm_getcsr();
  std::optional<std::fenv_t> whole_;
};
#else
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    _FPU_GETCW(mode_);
    _FPU_GETFPSR(flags_);
    // Not `fesetenv`, which keeps the bits that flush halves and that drop a NaN's payload.
    if (mode_ != standard) _FPU_SETCW(standard);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    fpu_control_t now = 0;
    _FPU_GETCW(now);
    if (now != mode_) _FPU_SETCW(mode_);
    _FPU_SETFPSR(flags_);
  }

private:
  static constexpr fpu_control_t standard = _FPU_DEFAULT;

  fpu_control_t mode_ = 0;
  fpu_fpsr_t flags_ = 0;
};
#endif

} // namespace weft::ir
