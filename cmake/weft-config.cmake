# What find_package(weft) reads. It defines the target weft::weft.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")
