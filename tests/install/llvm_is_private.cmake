# libweft.so must live beside an application's own LLVM, and run where there is none.
execute_process(COMMAND ${NM} --dynamic --demangle ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "weft::default_backend")
  message(FATAL_ERROR "${LIBRARY} does not export Weft's own functions")
endif()
string(REGEX MATCHALL "[^\n]*(llvm|LLVM)[^\n]*" leaked "${symbols}")
if(leaked)
  list(JOIN leaked "\n" leaked)
  message(FATAL_ERROR "${LIBRARY} exports or imports LLVM's symbols:\n${leaked}")
endif()

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${LIBRARY} RESOLVED_DEPENDENCIES_VAR needed)
list(FILTER needed INCLUDE REGEX "/lib(LLVM|clang|z3|cuda)[^/]*$")
if(needed)
  message(FATAL_ERROR "${LIBRARY} needs ${needed}")
endif()
