find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)

file(GLOB internal_sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-internal-tests ${internal_sources} ${PROJECT_SOURCE_DIR}/registry/registry.cpp)
target_compile_options(weft-internal-tests PRIVATE -O1)
target_link_libraries(weft-internal-tests PRIVATE
  weft_conformance weft_internals Boost::context weft_warnings)

add_test(NAME internals COMMAND weft-internal-tests ptx-host --source-file=*/internal/*)
foreach(mode cpu-wide ptx-host portable-wide)
  set(cases --source-file=*/conformance/*,*/random/*)
  if(mode MATCHES wide)
    list(APPEND cases ${without_rewrites})
  endif()
  add_test(NAME conformance.${mode} COMMAND weft-internal-tests ${mode} ${cases})
  # They are the longest tests, so they start first, and take fewer random programs.
  set_tests_properties(conformance.${mode} PROPERTIES
    TIMEOUT 1800 COST 100 ENVIRONMENT WEFT_TEST_PROGRAMS=30)
endforeach()

# Those that reach what depends on the width of a warp.
add_test(NAME conformance.warp-64-wide COMMAND weft-internal-tests warp-64-wide
  --source-file=*/skeletons.cpp,*/filter.cpp,*/conformance/scan.cpp,*/conformance/sort.cpp)
