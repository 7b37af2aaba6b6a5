# Makes the .deb and the tarball, unpacks each, and runs what is inside.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

step(${CMAKE_CPACK_COMMAND} --config ${WEFT_BUILD}/CPackConfig.cmake -C "${CONFIG}" -B ${WORK})
file(GLOB deb ${WORK}/weft_*.deb)
file(GLOB tarball ${WORK}/weft-*.tar.gz)

output_of(needs dpkg-deb --field ${deb} Depends)
if(NOT needs MATCHES libboost-dev OR NOT needs MATCHES libtbb OR needs MATCHES "llvm|cuda|nvidia|mpi")
  message(FATAL_ERROR "the .deb depends on: ${needs}")
endif()
step(dpkg-deb --extract ${deb} ${WORK}/from-deb)
file(ARCHIVE_EXTRACT INPUT ${tarball} DESTINATION ${WORK}/from-tarball)
file(GLOB from_tarball ${WORK}/from-tarball/*)

foreach(prefix ${WORK}/from-deb/usr "${from_tarball}")
  foreach(file include/weft/weft.hpp ${LIBDIR}/libweft.so ${LIBDIR}/pkgconfig/weft.pc
      ${LIBDIR}/cmake/weft/weft-config.cmake share/doc/weft/LICENSE)
    if(NOT EXISTS ${prefix}/${file})
      message(FATAL_ERROR "there is no ${prefix}/${file}")
    endif()
  endforeach()
  file(GLOB programs RELATIVE ${prefix}/bin ${prefix}/bin/*)
  if(NOT programs STREQUAL weft-info)
    message(FATAL_ERROR "${prefix}/bin has: ${programs}")
  endif()
  step(${prefix}/bin/weft-info)
endforeach()
file(REMOVE_RECURSE ${WORK})
