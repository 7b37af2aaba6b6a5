# libweft-onnx.so, the only part that depends on protobuf, and the tool weft-onnx.
# From version 22, only protobuf's own package names the Abseil libraries that it needs.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf QUIET)
find_file(WEFT_ONNX_SCHEMA onnx/onnx.proto)
if(NOT TARGET protobuf::libprotobuf-lite OR NOT TARGET protobuf::protoc OR NOT WEFT_ONNX_SCHEMA)
  message(STATUS "Not building weft::onnx, which needs protobuf, protoc and onnx/onnx.proto")
  return()
endif()

# A private copy of the schema's classes, with no registry, cannot clash with an application's.
# It is made here, and not in the build, so that the linter finds it.
set(schema_source ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${WEFT_ONNX_SCHEMA})
cmake_path(GET WEFT_ONNX_SCHEMA PARENT_PATH schema_folder)
get_target_property(protoc protobuf::protoc LOCATION)
get_target_property(protobuf_library protobuf::libprotobuf-lite LOCATION) # For the bundle.
set(draft ${CMAKE_CURRENT_BINARY_DIR}/draft)
file(MAKE_DIRECTORY ${draft})
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${protoc} --cpp_out=lite:${draft} -I${schema_folder} onnx.proto)
foreach(file onnx.pb.cc onnx.pb.h)
  file(COPY_FILE ${draft}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} ONLY_IF_DIFFERENT)
endforeach()
set_source_files_properties(${schema_source} PROPERTIES COMPILE_OPTIONS "-w;-O0")

file(GLOB sources CONFIGURE_DEPENDS *.cpp operators/*.cpp)
add_library(weft-onnx SHARED ${sources} ${schema_source})
add_library(weft::onnx ALIAS weft-onnx)
target_include_directories(weft-onnx PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(weft-onnx SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft-onnx PUBLIC weft PRIVATE protobuf::libprotobuf-lite weft_warnings)
# Plans hold the addresses of its messages, and may outlive a dlclose.
target_link_options(weft-onnx PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
set_target_properties(weft-onnx PROPERTIES EXPORT_NAME onnx LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  CXX_VISIBILITY_PRESET hidden VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# It only builds programs, and its time goes into libweft.so.
target_compile_options(weft-onnx PRIVATE $<$<CONFIG:Release>:-O1>)
weft_library_beside_programs(weft-onnx)

install(TARGETS weft-onnx EXPORT weft-onnx-targets COMPONENT onnx)
install(EXPORT weft-onnx-targets NAMESPACE weft:: DESTINATION ${package_dir} COMPONENT onnx)

if(PROJECT_IS_TOP_LEVEL OR WEFT_BUILD_TESTS)
  find_package(CLI11 QUIET)
endif()
if(TARGET CLI11::CLI11)
  file(GLOB sources CONFIGURE_DEPENDS tool/*.cpp)
  add_executable(weft-onnx-tool ${sources})
  target_include_directories(weft-onnx-tool PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft-onnx-tool PRIVATE weft::onnx CLI11::CLI11 weft_warnings)
  set_target_properties(weft-onnx-tool PROPERTIES
    OUTPUT_NAME weft-onnx RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
  # Optimising CLI11 takes far longer than it could ever save.
  set_source_files_properties(tool/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  weft_search_path(weft-onnx-tool $ORIGIN/../lib $ORIGIN/${library_folder})
  install(TARGETS weft-onnx-tool COMPONENT onnx)
endif()
