# The packages' binaries must ask for no symbol that glibc 2.34 or the libraries of GCC 11 lack.
cmake_minimum_required(VERSION 3.25)

set(newest_GLIBC 2.34)
set(newest_GLIBCXX 3.4.29)
set(newest_CXXABI 1.3.13)
set(newest_GCC 11.0)

foreach(file IN LISTS FILES)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${READELF} --wide --dyn-syms --version-info ${file}
    OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^ ]+@(GLIBC|GLIBCXX|CXXABI|GCC)_[0-9.]+" symbols "${tables}")
  if(NOT symbols MATCHES "@GLIBC_")
    message(FATAL_ERROR "found none of glibc's symbols in ${file}")
  endif()
  foreach(symbol IN LISTS symbols)
    string(REGEX MATCH "@([A-Z]+)_(.+)" version ${symbol})
    if(CMAKE_MATCH_2 VERSION_GREATER newest_${CMAKE_MATCH_1})
      message(SEND_ERROR "${file} needs ${symbol}; see registry/old_symbols.cpp")
    endif()
  endforeach()
  # Such as that for packed relocations, which no symbol has.
  if(tables MATCHES "GLIBC_ABI_[A-Z0-9_]+")
    message(SEND_ERROR "${file} needs ${CMAKE_MATCH_0}")
  endif()
endforeach()
