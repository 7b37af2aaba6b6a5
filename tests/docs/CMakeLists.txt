# Runs the documentation's examples. What a statement with `std::cout` prints must match its trailing
# comment, or else the comment lines right after it; "…" there matches any text.
include(extract.cmake)

file(GLOB pages CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/embedding.md
  ${PROJECT_SOURCE_DIR}/docs/reference/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
extract_examples(${CMAKE_CURRENT_BINARY_DIR} sources ${pages})

add_library(weft_transcript OBJECT transcript.cpp)
target_include_directories(weft_transcript PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_features(weft_transcript PUBLIC cxx_std_20)
target_link_libraries(weft_transcript PRIVATE weft_warnings)

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(weft-docs-${name} ${source})
  target_compile_options(weft-docs-${name} PRIVATE -O0)
  target_link_libraries(weft-docs-${name} PRIVATE weft_transcript weft::weft dlpack::dlpack Eigen3::Eigen)
  foreach(backend interpreter cpu)
    add_test(NAME docs.${name}.${backend} COMMAND weft-docs-${name})
    # Examples write files.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${backend})
    set_tests_properties(docs.${name}.${backend} PROPERTIES
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${backend}
      ENVIRONMENT WEFT_BACKEND=${backend} TIMEOUT 300)
  endforeach()
endforeach()
