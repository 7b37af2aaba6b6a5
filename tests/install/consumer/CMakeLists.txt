cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
    find_package(weft 0.1 REQUIRED ${WEFT_COMPONENTS})

endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
# As system headers, Weft's would have their warnings hidden.
set_property(TARGET consumer PROPERTY NO_SYSTEM_FROM_IMPORTED ON)

add_custom_target(run-consumer COMMAND consumer)

if(WEFT_COMPONENTS STREQUAL mpi)
  add_executable(on-ranks on_ranks.cpp)
  target_link_libraries(on-ranks PRIVATE weft::mpi)
  target_compile_options(on-ranks PRIVATE -Wall -Wextra -Wpedantic -Werror)
endif()

if(WEFT_COMPONENTS STREQUAL onnx)
  add_executable(with-model with_model.cpp)
  target_link_libraries(with-model PRIVATE weft::onnx)
  target_compile_options(with-model PRIVATE -Wall -Wextra -Wpedantic -Werror)
  set_property(TARGET with-model PROPERTY NO_SYSTEM_FROM_IMPORTED ON)
endif()
