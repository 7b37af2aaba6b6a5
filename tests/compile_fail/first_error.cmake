# cmake -DEXPECTED=words -P first_error.cmake -- compiler arguments...
# Succeeds if the compiler fails, and its first error holds the words.

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(k RANGE ${last})
  list(APPEND arguments "${CMAKE_ARGV${k}}")
endforeach()
list(FIND arguments -- separator)
math(EXPR first "${separator} + 1")
list(SUBLIST arguments ${first} -1 command)

execute_process(COMMAND ${command} RESULT_VARIABLE status ERROR_VARIABLE diagnostics)
if(status EQUAL 0)
  message(FATAL_ERROR "The program compiled.")
endif()

string(REGEX MATCH "error: [^\n]*" first_error "${diagnostics}")
string(FIND "${first_error}" "${EXPECTED}" position)
if(position EQUAL -1)
  message(NOTICE "${diagnostics}")
  message(FATAL_ERROR "The first error does not say \"${EXPECTED}\":\n${first_error}")
endif()
