// The instructions that the host's own code needs, and that C++ has no words for.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "Weft runs on x86-64 and aarch64"
#endif

namespace weft::jit {

/// For each turn of a loop that waits for another thread.
inline void pause_in_spin() {
#ifdef __x86_64__
  _mm_pause();
#else
  asm volatile("isb"); // On most cores, `yield` takes no time.
#endif
}

/// After this, a release covers the thread's streaming stores too. On aarch64 it always does.
inline void order_streaming_stores() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

} // namespace weft::jit
