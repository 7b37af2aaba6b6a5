# The install component that scripts/bundle packs. A plain `cmake --install` leaves it out.
set(in_bundle COMPONENT bundle EXCLUDE_FROM_ALL)

# Not the tests of the internals: they hold a second copy of LLVM.
get_directory_property(samples DIRECTORY samples DEFINITION sample_targets)
set(programs weft-tests weft-accuracy ${samples})
add_custom_target(bundle-contents)
add_dependencies(bundle-contents ${programs} weft-bench weft_softmax)

set_property(TARGET ${programs} weft-bench weft_softmax PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_property(TARGET weft APPEND PROPERTY INSTALL_RPATH $ORIGIN)

install(TARGETS weft LIBRARY DESTINATION lib ${in_bundle} NAMELINK_SKIP)
install(IMPORTED_RUNTIME_ARTIFACTS TBB::tbb LIBRARY DESTINATION lib ${in_bundle})
install(TARGETS ${programs} RUNTIME DESTINATION bin ${in_bundle})
install(TARGETS weft-bench RUNTIME DESTINATION bench ${in_bundle})
install(PROGRAMS bench/run DESTINATION bench ${in_bundle})
install(DIRECTORY bench/peers DESTINATION bench ${in_bundle})
install(TARGETS weft_softmax LIBRARY DESTINATION pytorch ${in_bundle})
install(PROGRAMS samples/pytorch/softmax.py DESTINATION pytorch ${in_bundle})
install(FILES LICENSE DESTINATION . ${in_bundle})
