# Programs that must not compile. In each file, a line
#   #ifdef NAME // some words
# opens a case: with NAME defined, the compiler's first error must hold those words.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})

# With no case chosen the files compile, so each case fails for its own reason.
add_library(weft_compile_fail OBJECT ${sources})
target_link_libraries(weft_compile_fail PRIVATE weft_headers)

set(includes $<TARGET_PROPERTY:weft_compile_fail,INCLUDE_DIRECTORIES>)
set(compile ${CMAKE_CXX_COMPILER} -std=c++20
  "-I$<JOIN:$<FILTER:${includes},EXCLUDE,^/usr/include$>,$<SEMICOLON>-I>")

# Most of a case's time would go into parsing the headers.
set(prelude ${CMAKE_CURRENT_BINARY_DIR}/prelude.hpp)
file(CONFIGURE OUTPUT ${prelude} CONTENT "#include <weft/weft.hpp>\n")
add_test(NAME compile_fail.precompile
  COMMAND ${compile} -x c++-header ${prelude} -o ${prelude}.gch COMMAND_EXPAND_LISTS)
set_tests_properties(compile_fail.precompile PROPERTIES FIXTURES_SETUP prelude)

foreach(source IN LISTS sources)
  file(STRINGS ${source} cases REGEX "^#ifdef ")
  foreach(case IN LISTS cases)
    if(NOT case MATCHES "^#ifdef ([A-Z0-9_]+) +// (.+)$")
      message(FATAL_ERROR "${source}: no expected message in: ${case}")
    endif()
    string(TOLOWER compile_fail.${CMAKE_MATCH_1} name)
    add_test(NAME ${name}
      COMMAND ${CMAKE_COMMAND} "-DEXPECTED=${CMAKE_MATCH_2}"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/first_error.cmake --
        ${compile} -fsyntax-only -include ${prelude} -D${CMAKE_MATCH_1} ${source}
      COMMAND_EXPAND_LISTS)
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED prelude ENVIRONMENT LC_ALL=C)
  endforeach()
endforeach()
