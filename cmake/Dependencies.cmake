find_package(Boost 1.74 REQUIRED CONFIG)
find_package(TBB REQUIRED)
# LLVM's package cannot be asked for a range of versions.
find_package(LLVM REQUIRED CONFIG
  HINTS /usr/lib/llvm-19 /usr/lib/llvm-20 /usr/lib/llvm-21 /usr/lib/llvm-22)
if(LLVM_VERSION_MAJOR LESS 19 OR LLVM_VERSION_MAJOR GREATER 22)
  set(found "${LLVM_DIR} has ${LLVM_PACKAGE_VERSION}")
  unset(LLVM_DIR CACHE) # So that the next run looks again.
  message(FATAL_ERROR "Weft needs LLVM 19 to 22, and ${found}. Install one, or set LLVM_DIR to its lib/cmake/llvm.")
endif()

# The static libraries, so that libweft.so runs where no LLVM is installed.
llvm_map_components_to_libnames(llvm_libraries orcjit native NVPTX passes linker bitreader ipo)
add_library(weft_llvm INTERFACE)
target_include_directories(weft_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(weft_llvm INTERFACE ${llvm_libraries})
# LLVM names libraries, Z3 among them, that nothing here calls.
target_link_options(weft_llvm INTERFACE LINKER:--as-needed)

# Only the headers: the loader is opened at run time.
find_path(WEFT_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
add_library(weft_opencl_headers INTERFACE)
target_include_directories(weft_opencl_headers SYSTEM INTERFACE ${WEFT_OPENCL_INCLUDE_DIR})

if(WEFT_BUILD_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 COMPONENTS CXX)
endif()
