weir_test(record_rows_test SOURCES record_rows_test.cpp LIBRARIES weir_api weir_formats)

weir_test(cpp_job_test LABEL kafka
  SOURCES cpp_job_test.cpp format_job_test.cpp function_test.cpp
  LIBRARIES e2e_harness local_registry)
target_compile_definitions(cpp_job_test PRIVATE
  WEIR_CMAKE="${CMAKE_COMMAND}"
  WEIR_COMPILER="${CMAKE_CXX_COMPILER}"
  WEIR_GENERATOR="${CMAKE_GENERATOR}"
  WEIR_MAKE_PROGRAM="${CMAKE_MAKE_PROGRAM}")

# The rest is built as users' code is: as C++20, from the installed headers and libweir.so.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/jobs")

# The manual's C++ samples: all of them in one file, and the first, which is a job, on its own.
set(manual "${PROJECT_SOURCE_DIR}/docs/cpp.md")
set(samples "${PROJECT_BINARY_DIR}/generated/docs")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manual}")
file(READ "${manual}" rest)
set(code "")
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  if(code STREQUAL "")
    file(GENERATE OUTPUT "${samples}/totals.cpp" CONTENT "${CMAKE_MATCH_1}")
  endif()
  string(APPEND code "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
file(GENERATE OUTPUT "${samples}/cpp_samples.inc" CONTENT "${code}")

weir_test(api_test SOURCES abi_test.cpp codec_test.cpp operator_test.cpp LIBRARIES Weir::weir)

add_subdirectory("${PROJECT_SOURCE_DIR}/examples/cpp" examples)
weir_add_job(totals "${samples}/totals.cpp")
weir_add_job(test-jobs jobs/test_jobs.cpp)
weir_add_job(format-jobs jobs/format_jobs.cpp)
weir_add_functions(test-functions jobs/test_functions.cpp)
weir_add_job(old-strings jobs/misfit.cpp)
target_compile_definitions(old-strings PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_library(not-a-job SHARED jobs/not_a_job.cpp)
weir_add_job(needs-library jobs/misfit.cpp)
target_compile_definitions(needs-library PRIVATE NEEDS_LIBRARY)
target_link_libraries(needs-library PRIVATE not-a-job)
set_target_properties(needs-library PROPERTIES SKIP_BUILD_RPATH ON)

set_target_properties(fraud-detector-test PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(job word-count fraud-detection text-functions totals test-jobs format-jobs test-functions
    old-strings needs-library)
  target_link_libraries(${job} PRIVATE weir_common)
  target_compile_options(${job} PRIVATE -O0)
  weir_enable_warnings(${job})
  add_dependencies(cpp_job_test ${job})
endforeach()
add_dependencies(cpp_job_test weir weir_listener_shared)
