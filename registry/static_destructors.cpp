// Nothing static in libweft.so is ever destroyed, so that programs can be compiled from the
// destructors of the application's static objects, and on other threads while it exits. LLVM makes
// many of its tables on first use, which would have them destroyed before those objects.
//
// The linker sends the library's calls of __cxa_atexit here.

namespace weft {

using Destructor = void (*)(void*);

int real_at_exit(Destructor destroy, void* object, void* library) __asm__("__real___cxa_atexit");
int at_exit(Destructor destroy, void* object, void* library) __asm__("__wrap___cxa_atexit");
void destroy_stream_initialiser(void* object) __asm__("_ZNSt8ios_base4InitD1Ev");

int at_exit(Destructor destroy, void* object, void* library) {
  // The application's std::cout is flushed only once every std::ios_base::Init has gone.
  return destroy == destroy_stream_initialiser ? real_at_exit(destroy, object, library) : 0;
}

} // namespace weft
