# Black-box tests: the weir program against a real broker. Nothing here links Weir's own code.
add_library(e2e_harness STATIC
  harness/kafka.cpp harness/process.cpp harness/proxy.cpp harness/scenario.cpp)
target_link_libraries(e2e_harness PUBLIC weir_common PRIVATE PkgConfig::rdkafka fmt::fmt)
target_compile_options(e2e_harness PRIVATE -O1)
weir_enable_warnings(e2e_harness)

weir_test(e2e_test LABEL kafka
  SOURCES cluster_test.cpp connector_test.cpp exactly_once_test.cpp keyed_test.cpp program_test.cpp
          rest_test.cpp sink_test.cpp table_test.cpp
  LIBRARIES e2e_harness)
add_dependencies(e2e_test weir)
