add_executable(weft-info info.cpp)
target_include_directories(weft-info PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft-info PRIVATE weft::weft weft_warnings)

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
weft_search_path(weft-info $ORIGIN/../lib $ORIGIN/${library_folder})
install(TARGETS weft-info)
