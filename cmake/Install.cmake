# `cmake --install`: the library, its headers, and a package that may be moved afterwards.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set_target_properties(weft_headers PROPERTIES EXPORT_NAME headers)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS weft weft_headers EXPORT weft-targets)
install(DIRECTORY dsl/include/weft TYPE INCLUDE)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_dir})
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
  DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
