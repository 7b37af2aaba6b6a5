# The packages load on glibc 2.34 with the libstdc++ of GCC 11, as in RHEL 9, if they are built with
# Debian 12's or older. Newer headers ask for newer functions in too many places.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <version>
  static_assert(__GLIBC_MINOR__ <= 36 && _GLIBCXX_RELEASE <= 12);
  int main() {}
]] WEFT_SUITS_OLD_SYSTEMS)

if(WEFT_SUITS_OLD_SYSTEMS)
  target_sources(weft PRIVATE registry/old_symbols.cpp)
  target_link_options(weft PRIVATE LINKER:--wrap=arc4random,--wrap=hypot,--wrap=hypotf
    LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
endif()
