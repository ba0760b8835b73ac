# How Weir's libraries and tests are declared.

add_library(weir_common INTERFACE)
target_include_directories(weir_common INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(weir_common SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(weir_common INTERFACE Threads::Threads)
# Keeps the checkout's path out of the objects, so that clones share a compiler cache.
target_compile_options(weir_common INTERFACE "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(WEIR_SANITIZE)
  target_compile_options(weir_common INTERFACE -fsanitize=${WEIR_SANITIZE} -fno-omit-frame-pointer)
  target_link_options(weir_common INTERFACE -fsanitize=${WEIR_SANITIZE})
endif()

function(weir_enable_warnings target)
  # Designated initialisers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         $<$<BOOL:${WEIR_WERROR}>:-Werror>)
endfunction()

# weir_precompiled(NAME HEADERS header... [OPTIONS option...] [LIBRARIES target...])
# Parsing the standard library takes longer than compiling most sources. GCC accepts a precompiled
# header only under the options that it was made with, so there is one for each set of them. The
# linter sees none, and so finds a missing #include.
function(weir_precompiled name)
  cmake_parse_arguments(arg "" "" "HEADERS;OPTIONS;LIBRARIES" ${ARGN})
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/${name}.cpp" CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE weir_common fmt::fmt ${arg_LIBRARIES})
  target_compile_options(${name} PRIVATE ${arg_OPTIONS})
  list(TRANSFORM arg_HEADERS REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${name} PRIVATE ${arg_HEADERS})
endfunction()

set(weir_usual_headers
  algorithm array atomic chrono cmath deque expected functional map memory mutex numeric optional
  set span stop_token string string_view unordered_map utility variant vector fmt/format.h
  fmt/ranges.h)
weir_precompiled(weir_pch HEADERS ${weir_usual_headers})
weir_precompiled(weir_pch_unoptimised HEADERS ${weir_usual_headers} OPTIONS -O0)
if(WEIR_BUILD_TESTS)
  weir_precompiled(weir_pch_tests HEADERS ${weir_usual_headers} gmock/gmock.h gtest/gtest.h
                   OPTIONS -O0 LIBRARIES GTest::gmock)
endif()

# weir_library(NAME [UNOPTIMISED] SOURCES file... [PUBLIC target...] [PRIVATE target...])
# UNOPTIMISED is for code that no row passes through. It compiles several times quicker.
function(weir_library name)
  cmake_parse_arguments(arg "UNOPTIMISED" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC weir_common ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} fmt::fmt)
  weir_enable_warnings(${name})
  if(arg_UNOPTIMISED)
    target_compile_options(${name} PRIVATE -O0)
    target_precompile_headers(${name} REUSE_FROM weir_pch_unoptimised)
  else()
    target_precompile_headers(${name} REUSE_FROM weir_pch)
  endif()
endfunction()

# weir_shares_protobuf_objects(SOURCE...)
# For sources that see objects made inside libprotobuf. Its headers give hash tables (under ASan)
# and messages (under TSan) another layout than the library has, and under UBSan's checks for null
# GCC cannot compile them. The sources stay instrumented.
function(weir_shares_protobuf_objects)
  if(WEIR_SANITIZE MATCHES "address|undefined")
    set(options -DNDEBUG_SANITIZER -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  elseif(WEIR_SANITIZE MATCHES "thread")
    set(options "--include=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/protobuf_under_tsan.h")
  else()
    return()
  endif()
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS "${options}"
    SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# weir_proto_library(NAME PROTOS file... [PUBLIC target...])
# The header of a/b.proto is included as "a/b.pb.h".
function(weir_proto_library name)
  cmake_parse_arguments(arg "" "" "PROTOS;PUBLIC" ${ARGN})
  set(out "${PROJECT_BINARY_DIR}/generated")
  file(MAKE_DIRECTORY "${out}")
  add_library(${name} STATIC)
  foreach(proto IN LISTS arg_PROTOS)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${proto}")
    string(REGEX REPLACE "\\.proto$" ".pb" stem "${out}/${path}")
    add_custom_command(
      OUTPUT "${stem}.cc" "${stem}.h"
      COMMAND protobuf::protoc --cpp_out "${out}" --proto_path . "${path}"
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
      DEPENDS "${proto}"
      VERBATIM)
    target_sources(${name} PRIVATE "${stem}.cc")
  endforeach()
  target_link_libraries(${name} PUBLIC weir_common protobuf::libprotobuf ${arg_PUBLIC})
endfunction()

# weir_test(NAME SOURCES file... LIBRARIES target... [LABEL label])
# One GoogleTest program; ctest sees each of its tests. The label is "unit" unless given, and
# "kafka" marks tests that need the broker named by WEIR_TEST_KAFKA.
function(weir_test name)
  cmake_parse_arguments(arg "" "LABEL" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT arg_LABEL)
    set(arg_LABEL unit)
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE weir_common ${arg_LIBRARIES} fmt::fmt GTest::gmock_main)
  # Test bodies compile several times quicker unoptimised; the code under test stays optimised.
  target_compile_options(${name} PRIVATE -O0 -fPIC)
  if(CMAKE_CXX_STANDARD EQUAL 23)
    target_precompile_headers(${name} REUSE_FROM weir_pch_tests)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  # Tests find their data by paths relative to the checkout.
  gtest_discover_tests(${name}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES
    PROPERTIES LABELS ${arg_LABEL} TIMEOUT 300 ENVIRONMENT AWS_EC2_METADATA_DISABLED=true)
endfunction()
