add_subdirectory(pytorch)

# Each source file here is one sample. Those that need MPI are not bundled, as its ABI varies.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  string(REGEX MATCH "(mpi|onnx)$" library ${name})
  if(library AND NOT TARGET weft::${library})
    continue()
  endif()
  add_executable(sample-${name} ${source})
  set_target_properties(sample-${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(sample-${name} PRIVATE weft::weft weft_sample_support weft_warnings
    ${CMAKE_DL_LIBS})
  if(name MATCHES _mpi$)
    target_link_libraries(sample-${name} PRIVATE weft::mpi)
  else()
    list(APPEND sample_targets sample-${name})
  endif()

  if(WEFT_BUILD_TESTS)
    foreach(backend interpreter cpu ptx)
      add_test(NAME sample.${name}.${backend}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:sample-${name}> ${backend})
      set_tests_properties(sample.${name}.${backend} PROPERTIES
        SKIP_RETURN_CODE 77 ENVIRONMENT WEFT_PYTHON=${WEFT_PYTHON})
    endforeach()
  endif()
endforeach()

if(TARGET sample-heat_onnx)
  target_link_libraries(sample-heat_onnx PRIVATE weft::onnx)
  configure_file(models/conductivity.onnx conductivity.onnx COPYONLY)
endif()

# Its plain loop must round as Weft does, even on a target that has fused multiply-adds.
target_compile_options(sample-mandelbrot PRIVATE -ffp-contract=off)
