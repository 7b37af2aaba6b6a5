# The install component that scripts/bundle packs. A plain `cmake --install` leaves it out.
set(in_bundle COMPONENT bundle EXCLUDE_FROM_ALL)

# Not the tests of the internals: they hold a second copy of LLVM.
get_directory_property(samples DIRECTORY samples DEFINITION sample_targets)
set(programs weft-info weft-tests weft-accuracy ${samples})
add_custom_target(bundle-contents)
add_dependencies(bundle-contents ${programs} weft-bench weft_softmax)

foreach(program IN LISTS programs ITEMS weft-bench weft_softmax)
  weft_search_path(${program} $ORIGIN/../lib)
endforeach()

install(TARGETS weft LIBRARY DESTINATION lib ${in_bundle} NAMELINK_SKIP)
install(IMPORTED_RUNTIME_ARTIFACTS TBB::tbb LIBRARY DESTINATION lib ${in_bundle})
install(TARGETS ${programs} RUNTIME DESTINATION bin ${in_bundle})
install(TARGETS weft-bench RUNTIME DESTINATION bench ${in_bundle})
install(PROGRAMS bench/run DESTINATION bench ${in_bundle})
install(DIRECTORY bench/peers DESTINATION bench ${in_bundle})
install(TARGETS weft_softmax LIBRARY DESTINATION pytorch ${in_bundle})
install(PROGRAMS samples/pytorch/softmax.py DESTINATION pytorch ${in_bundle})
install(FILES LICENSE DESTINATION . ${in_bundle})

if(TARGET weft-onnx-tool)
  add_dependencies(bundle-contents weft-onnx-tool weft-bench-onnx)
  install(TARGETS weft-onnx LIBRARY DESTINATION lib ${in_bundle} NAMELINK_SKIP)
  get_directory_property(protobuf DIRECTORY onnx DEFINITION protobuf_library)
  file(REAL_PATH ${protobuf} protobuf)
  string(REGEX MATCH "libprotobuf-lite[.]so[.][0-9]+" soname ${protobuf})
  install(FILES ${protobuf} DESTINATION lib RENAME ${soname} ${in_bundle})
  install(TARGETS weft-onnx-tool weft-bench-onnx RUNTIME DESTINATION bin ${in_bundle})
  install(FILES samples/models/conductivity.onnx DESTINATION bin ${in_bundle})
  install(PROGRAMS bench/onnx/run DESTINATION bench/onnx ${in_bundle})
endif()

# bench/run builds the vqsort peer against these. The library picks its instructions at run time.
find_package(hwy CONFIG REQUIRED)
find_path(WEFT_HIGHWAY_INCLUDE hwy/contrib/sort/vqsort.h REQUIRED)
install(DIRECTORY ${WEFT_HIGHWAY_INCLUDE}/hwy DESTINATION bench/highway/include ${in_bundle})
install(IMPORTED_RUNTIME_ARTIFACTS hwy::hwy hwy::hwy_contrib
  LIBRARY DESTINATION bench/highway/lib ${in_bundle})
