# `cmake --install`: the library, its headers, and a package that may be moved afterwards.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set_target_properties(weft_headers PROPERTIES EXPORT_NAME headers)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)

# The folders where the loader looks for a target's libraries. They are the same before and after it
# is installed: CMake would otherwise pad them with empty entries, which mean the working folder.
function(weft_search_path target)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${ARGN})
  set_target_properties(${target} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# So that programs in the build tree, too, find the library in ../lib.
function(weft_library_beside_programs target)
  weft_search_path(${target} $ORIGIN)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/lib
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:${target}>
      ${PROJECT_BINARY_DIR}/lib/$<TARGET_SONAME_FILE_NAME:${target}>)
endfunction()
weft_library_beside_programs(weft)

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(boost_folder Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
if(NOT boost_folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  set(pc_boost_flag " -isystem ${boost_folder}")
endif()
configure_file(cmake/weft.pc.in weft.pc @ONLY)

install(TARGETS weft weft_headers EXPORT weft-targets)
install(DIRECTORY dsl/include/weft TYPE INCLUDE)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_dir})
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
  DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)
