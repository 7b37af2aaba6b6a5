# How Weft behaves as a guest in an application's process.

# In a folder of its own, so that nothing takes it for the driver by accident.
add_library(weft_mock_driver SHARED mock_driver.cpp)
set_target_properties(weft_mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock)
target_compile_features(weft_mock_driver PRIVATE cxx_std_20)

set(libdevice ${CMAKE_CURRENT_BINARY_DIR}/libdevice.bc)
add_custom_command(OUTPUT ${libdevice} DEPENDS libdevice.ll VERBATIM
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-as ${CMAKE_CURRENT_SOURCE_DIR}/libdevice.ll -o ${libdevice})

set(topics cuda_guest driver float_mode fork libdevice memory npy threads)
list(TRANSFORM topics APPEND .cpp OUTPUT_VARIABLE sources)
add_executable(weft-process-tests main.cpp ${sources} ${libdevice})
target_compile_definitions(weft-process-tests PRIVATE WEFT_STAND_IN_LIBDEVICE="${libdevice}")
target_link_libraries(weft-process-tests PRIVATE
  weft::weft weft_mock_driver doctest::doctest TBB::tbb Threads::Threads)
target_precompile_headers(weft-process-tests PRIVATE <doctest/doctest.h> <weft/weft.hpp>)
set_property(SOURCE main.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize sanitize_at)
target_compile_definitions(weft-process-tests PRIVATE WEFT_IS_SANITIZED=$<IF:$<EQUAL:${sanitize_at},-1>,false,true>)
foreach(topic IN LISTS topics)
  add_test(NAME process.${topic} COMMAND weft-process-tests --source-file=*/${topic}.cpp)
endforeach()

add_executable(weft-numpy-peer numpy_peer.cpp)
target_link_libraries(weft-numpy-peer PRIVATE weft::weft)
add_test(NAME process.numpy
  COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/numpy_peer.py $<TARGET_FILE:weft-numpy-peer>)

add_executable(weft-statics statics.cpp)
target_link_libraries(weft-statics PRIVATE weft::weft Threads::Threads)
add_test(NAME process.statics COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prints_only $<TARGET_FILE:weft-statics>)

add_library(weft_plugin MODULE plugin.cpp)
target_link_libraries(weft_plugin PRIVATE weft::weft)
# With g++, its unique symbols would keep it from being unloaded.
target_link_options(weft_plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
add_executable(weft-plugin-host plugin_host.cpp)
target_compile_features(weft-plugin-host PRIVATE cxx_std_20)
target_link_libraries(weft-plugin-host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
find_library(WEFT_OTHER_LLVM NAMES libLLVM-14.so.1 libLLVM-17.so.1 DOC "An LLVM that the tests load beside Weft's")
add_test(NAME process.dlclose COMMAND weft-plugin-host $<TARGET_FILE:weft_plugin>)
set_tests_properties(process.dlclose PROPERTIES ENVIRONMENT_MODIFICATION WEFT_CACHE_DIR=set:off)
foreach(order first last)
  add_test(NAME process.other-llvm-${order}
    COMMAND weft-plugin-host $<TARGET_FILE:weft_plugin> ${WEFT_OTHER_LLVM} ${order})
endforeach()

add_test(NAME process.info COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_info
  $<TARGET_FILE:weft-info> $<TARGET_FILE_DIR:weft_mock_driver> ${LLVM_PACKAGE_VERSION})

set(targets weft_mock_driver weft-process-tests weft-numpy-peer weft-statics weft_plugin weft-plugin-host)
find_package(OpenMP COMPONENTS CXX)
add_test(NAME process.openmp COMMAND weft-openmp)
if(OpenMP_CXX_FOUND)
  add_executable(weft-openmp openmp.cpp)
  target_link_libraries(weft-openmp PRIVATE weft::weft OpenMP::OpenMP_CXX)
  list(APPEND targets weft-openmp)
else()
  set_tests_properties(process.openmp PROPERTIES DISABLED ON)
endif()

foreach(target IN LISTS targets)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  target_link_libraries(${target} PRIVATE weft_warnings)
endforeach()
add_custom_target(process-tests)
add_dependencies(process-tests weft-info ${targets})

# A deadlock does not end.
get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 600)
# An OpenCL runtime starts threads of its own, and is no part of these.
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/mock)

# Not among those, and not under a sanitizer, which finds the driver's leaks.
if(sanitize_at EQUAL -1)
  add_executable(weft-opencl-guest opencl_guest.cpp)
  target_compile_options(weft-opencl-guest PRIVATE -O0)
  target_link_libraries(weft-opencl-guest PRIVATE weft::weft weft_warnings)
  add_test(NAME process.opencl COMMAND weft-opencl-guest)
  set_tests_properties(process.opencl PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endif()
