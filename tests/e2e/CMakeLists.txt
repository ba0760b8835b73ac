# Black-box tests: the weir program, mostly against a real broker. Nothing here links Weir's own code.
add_library(e2e_harness STATIC
  harness/broker_process.cpp harness/checker.cpp harness/kafka.cpp harness/process.cpp
  harness/proxy.cpp harness/scenario.cpp harness/secure_broker.cpp harness/servers.cpp)
target_link_libraries(e2e_harness PUBLIC weir_common PRIVATE PkgConfig::rdkafka fmt::fmt)
target_compile_options(e2e_harness PRIVATE -O1)
weir_enable_warnings(e2e_harness)

weir_library(local_registry UNOPTIMISED
  SOURCES harness/local_registry.cpp
  PRIVATE nlohmann_json::nlohmann_json)

weir_test(e2e_test LABEL kafka
  SOURCES cluster_test.cpp connector_test.cpp event_time_test.cpp exactly_once_test.cpp
          debezium_test.cpp
          keyed_test.cpp program_test.cpp rest_test.cpp sink_test.cpp source_test.cpp
          stateful_test.cpp table_test.cpp
          text_formats_test.cpp
  LIBRARIES e2e_harness nlohmann_json::nlohmann_json)
add_dependencies(e2e_test weir)

weir_test(protobuf_job_test LABEL kafka SOURCES protobuf_test.cpp LIBRARIES e2e_harness local_registry)
add_dependencies(protobuf_job_test weir)

weir_test(files_test LABEL program SOURCES files_test.cpp LIBRARIES e2e_harness)
add_dependencies(files_test weir)

# One test to ctest, which would otherwise start a process, and so a secured broker, for each.
add_executable(security_test security_test.cpp)
target_link_libraries(security_test PRIVATE e2e_harness PkgConfig::rdkafka fmt::fmt GTest::gmock_main)
target_compile_options(security_test PRIVATE -O0)
set_target_properties(security_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_dependencies(security_test weir)
add_test(NAME SecuredKafka COMMAND security_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(SecuredKafka PROPERTIES LABELS kafka TIMEOUT 900 COST 100)

weir_library(browser UNOPTIMISED
  SOURCES harness/browser.cpp
  PUBLIC e2e_harness
  PRIVATE nlohmann_json::nlohmann_json)

weir_test(operations_test LABEL kafka
  SOURCES deploy_test.cpp high_availability_test.cpp log_test.cpp page_test.cpp
  LIBRARIES browser e2e_harness nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
add_dependencies(operations_test weir)

# One test to ctest, which would otherwise start a process, and so an S3 server, for each.
add_executable(s3_test s3_test.cpp)
target_link_libraries(s3_test PRIVATE e2e_harness fmt::fmt GTest::gmock_main)
target_compile_options(s3_test PRIVATE -O0 -fPIC)
target_precompile_headers(s3_test REUSE_FROM weir_pch_tests)
set_target_properties(s3_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_dependencies(s3_test weir)
add_test(NAME OnS3 COMMAND s3_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(OnS3 PROPERTIES LABELS kafka TIMEOUT 900 COST 100
                     ENVIRONMENT AWS_EC2_METADATA_DISABLED=true)

weir_test(avro_job_test LABEL kafka SOURCES avro_test.cpp LIBRARIES e2e_harness local_registry)
add_dependencies(avro_job_test weir)
