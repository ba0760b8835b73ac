cmake_minimum_required(VERSION 3.29)
project(Weir VERSION 0.1.0 LANGUAGES CXX)

option(WEIR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_WERROR "Treat warnings in Weir's sources as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, as given to -fsanitize=")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Everything ends up in one shared library, which exports only what is marked for jobs.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Each folder depends only on those above it.
add_subdirectory(base)
add_subdirectory(state)
add_subdirectory(runtime)
add_subdirectory(connectors)
add_subdirectory(sql)
add_subdirectory(cli)

include(cmake/Package.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples/listener)
  target_link_libraries(order-listener PRIVATE weir_common)
  weir_enable_warnings(order-listener)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
