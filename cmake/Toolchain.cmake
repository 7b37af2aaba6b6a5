# Warnings, and the tools that make builds fast. A project that embeds Weft keeps its own choices.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

  find_program(WEFT_CCACHE ccache)
  if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With relative paths, another checkout or the test of FetchContent finds the same entries.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${WEFT_CCACHE})
  endif()

  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld WEFT_HAS_LLD)
  if(WEFT_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()

add_library(weft_warnings INTERFACE)
# g++ 12 sees a read past the end in the moves of Boost's small_vector, where there is none.
target_compile_options(weft_warnings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(weft_warnings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
endif()
# clang 19 reports what Boost 1.74 and libstdc++ 12 use inside their own templates.
target_compile_options(weft_warnings INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# A missing case is always an error: that is how the compiler lists what a new primitive needs.
target_compile_options(weft_warnings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Werror=switch $<$<BOOL:${WEFT_WERROR}>:-Werror>>)
