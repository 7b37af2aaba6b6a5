# The models are built by Debian's python3-onnx as the tests run, and NumPy gives their results.
set(python ${WEFT_PYTHON} -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(tool $<TARGET_FILE:weft-onnx-tool>)

add_test(NAME onnx.tool COMMAND ${python} ${here}/test_tool.py)
set_tests_properties(onnx.tool PROPERTIES ENVIRONMENT WEFT_ONNX_TOOL=${tool})

add_executable(weft-onnx-tests library.cpp
  ../support/check.cpp ../support/inputs.cpp ../support/main.cpp ../support/slopes.cpp)
target_include_directories(weft-onnx-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(weft-onnx-tests PRIVATE -O0)
target_link_libraries(weft-onnx-tests PRIVATE weft::onnx doctest::doctest Threads::Threads weft_warnings)
add_test(NAME onnx.models COMMAND ${python} ${here}/library_models.py)
set_tests_properties(onnx.models PROPERTIES FIXTURES_SETUP onnx-models)

foreach(backend interpreter cpu ptx)
  add_test(NAME onnx.operators.${backend}
    COMMAND ${python} ${here}/test_operators.py ${tool} ${backend} ${PROJECT_SOURCE_DIR}/docs/reference/onnx.md)
  add_test(NAME onnx.library.${backend} COMMAND weft-onnx-tests $<$<STREQUAL:${backend},ptx>:--skip-if-unavailable>
    COMMAND_EXPAND_LISTS)
  set_tests_properties(onnx.library.${backend} PROPERTIES
    ENVIRONMENT WEFT_TEST_BACKENDS=${backend} FIXTURES_REQUIRED onnx-models)
  set_tests_properties(onnx.operators.${backend} onnx.library.${backend} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
