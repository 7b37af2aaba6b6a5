# An empty or relative entry in a RUNPATH makes the loader search the working folder.
cmake_minimum_required(VERSION 3.25)

foreach(file IN LISTS FILES)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${READELF} --dynamic ${file}
    OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
  if(NOT section MATCHES "Library r(un)?path: \\[([^\n]*)\\]")
    message(FATAL_ERROR "${file} has no RUNPATH")
  endif()
  set(path "${CMAKE_MATCH_2}")
  if(":${path}" MATCHES ":([^/$]|$)")
    message(FATAL_ERROR "${file} has the RUNPATH \"${path}\"")
  endif()
endforeach()
