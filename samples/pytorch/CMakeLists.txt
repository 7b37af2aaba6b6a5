find_package(dlpack REQUIRED CONFIG)

# The script looks for the library beside itself.
add_library(weft_softmax MODULE softmax.cpp)
target_link_libraries(weft_softmax PRIVATE weft::weft dlpack::dlpack weft_warnings)
configure_file(softmax.py softmax.py COPYONLY)

if(WEFT_BUILD_TESTS)
  add_test(NAME sample.pytorch COMMAND ${CMAKE_CURRENT_BINARY_DIR}/softmax.py)
  set_tests_properties(sample.pytorch PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT WEFT_CACHE_DIR=off)
endif()
