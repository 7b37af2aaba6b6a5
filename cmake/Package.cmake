# `cpack`: what `cmake --install` installs, as a .deb and as a tarball that runs from anywhere.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The Weft project")
set(CPACK_PACKAGE_CONTACT "The Weft project" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
  "Weft fuses array programs, and compiles them at run time for the CPU or an NVIDIA GPU.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
# Without weft::mpi, which would tie a package to one MPI, or weft::onnx, which would to one protobuf.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};weft;Unspecified;/")


set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libsleef3") # It is opened at run time.
endif()
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Also has the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

include(CPack)
