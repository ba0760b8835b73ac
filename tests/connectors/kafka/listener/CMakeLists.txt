weir_test(listener_test
  SOURCES registration_test.cpp
  LIBRARIES weir_listener Weir::listener)

weir_test(listener_kafka_test LABEL kafka
  SOURCES container_test.cpp delivery_test.cpp service_test.cpp
  LIBRARIES e2e_harness Weir::listener)
target_compile_definitions(listener_kafka_test PRIVATE
  WEIR_CMAKE="${CMAKE_COMMAND}"
  WEIR_COMPILER="${CMAKE_CXX_COMPILER}"
  WEIR_GENERATOR="${CMAKE_GENERATOR}"
  WEIR_MAKE_PROGRAM="${CMAKE_MAKE_PROGRAM}")

# The rest is built as users' code is: as C++20, from the installed headers.
set(CMAKE_CXX_STANDARD 20)

# The manual's samples, in one file.
set(manual "${PROJECT_SOURCE_DIR}/docs/listeners.md")
set(samples "${PROJECT_BINARY_DIR}/generated/docs/listener_samples.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manual}")
file(READ "${manual}" rest)
set(code "")
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  string(APPEND code "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
file(GENERATE OUTPUT "${samples}" CONTENT "${code}")
add_library(listener-samples OBJECT "${samples}")

add_executable(listener-copier copier.cpp)
set_target_properties(listener-copier PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

foreach(target listener-copier listener-samples)
  target_link_libraries(${target} PRIVATE weir_common Weir::listener)
  target_compile_options(${target} PRIVATE -O0)
  weir_enable_warnings(${target})
endforeach()
add_dependencies(listener_kafka_test listener-copier listener-samples order-listener)
# It installs Weir, unless that is sanitized.
if(NOT WEIR_SANITIZE)
  add_dependencies(listener_kafka_test weir)
endif()
