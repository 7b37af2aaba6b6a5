// Four functions would keep the library from loading on glibc 2.34 with the libstdc++ of GCC 11.
// The linker sends its calls of them here, LLVM's too. Three have older versions that do the same.
#include <cstdint>
#include <random>

#ifdef __x86_64__
#define WEFT_FIRST_GLIBC "GLIBC_2.2.5"
#else
#define WEFT_FIRST_GLIBC "GLIBC_2.17"
#endif
#define WEFT_WAIT "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"

__asm__(".symver weft_old_hypot, hypot@" WEFT_FIRST_GLIBC);
__asm__(".symver weft_old_hypotf, hypotf@" WEFT_FIRST_GLIBC);
__asm__(".symver weft_old_wait, " WEFT_WAIT "@GLIBCXX_3.4.11");

namespace weft {

double old_hypot(double x, double y) __asm__("weft_old_hypot");
float old_hypotf(float x, float y) __asm__("weft_old_hypotf");
void old_wait(void* condition, void* lock) __asm__("weft_old_wait");

double wrapped_hypot(double x, double y) __asm__("__wrap_hypot");
float wrapped_hypotf(float x, float y) __asm__("__wrap_hypotf");
void wrapped_wait(void* condition, void* lock) __asm__("__wrap_" WEFT_WAIT);
std::uint32_t wrapped_arc4random() __asm__("__wrap_arc4random");

double wrapped_hypot(double x, double y) { return old_hypot(x, y); }
float wrapped_hypotf(float x, float y) { return old_hypotf(x, y); }
void wrapped_wait(void* condition, void* lock) { old_wait(condition, lock); }
std::uint32_t wrapped_arc4random() { return std::random_device()(); }

} // namespace weft
