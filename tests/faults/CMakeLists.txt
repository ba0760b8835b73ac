# The fault campaign of scripts/faults, and the tests that need a replicated Kafka cluster.

# Never sanitized: it is loaded ahead of a sanitizer's runtime.
add_library(disk_preload MODULE disk_preload.cpp)
target_include_directories(disk_preload PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(disk_preload PRIVATE -O1 -U_FORTIFY_SOURCE
  "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
weir_enable_warnings(disk_preload)
set_target_properties(disk_preload PROPERTIES
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

weir_library(fault_harness UNOPTIMISED
  SOURCES broker_cluster.cpp broker_log.cpp campaign.cpp failover_faults.cpp faulty_disk.cpp
          kafka_faults.cpp
          network_faults.cpp process_faults.cpp schedule.cpp soak.cpp storage_faults.cpp
          weir_cluster.cpp workload.cpp world.cpp
  PUBLIC e2e_harness
  PRIVATE nlohmann_json::nlohmann_json)

add_executable(fault_campaign main.cpp)
target_link_libraries(fault_campaign PRIVATE fault_harness fmt::fmt)
target_compile_options(fault_campaign PRIVATE -O0)
weir_enable_warnings(fault_campaign)
set_target_properties(fault_campaign PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_dependencies(fault_campaign weir disk_preload)

weir_test(fault_harness_test
  SOURCES checker_test.cpp faulty_disk_test.cpp schedule_test.cpp
  LIBRARIES fault_harness weir_base)
add_dependencies(fault_harness_test disk_preload)

weir_test(recovery_test LABEL kafka
  SOURCES bad_disk_test.cpp stored_formats_test.cpp
  LIBRARIES fault_harness)
add_dependencies(recovery_test weir disk_preload)

# One test to ctest, which would otherwise start a process, and so three brokers, for each.
add_executable(replicated_test kafka_log_test.cpp kafka_replication_test.cpp)
target_link_libraries(replicated_test PRIVATE fault_harness weir_base fmt::fmt GTest::gmock_main)
target_compile_options(replicated_test PRIVATE -O0 -fPIC)
target_precompile_headers(replicated_test REUSE_FROM weir_pch_tests)
set_target_properties(replicated_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
add_dependencies(replicated_test weir)
add_test(NAME ReplicatedKafka COMMAND replicated_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(ReplicatedKafka PROPERTIES LABELS replicated TIMEOUT 1200 PROCESSORS 2)

add_test(NAME FaultCampaignSlice
  COMMAND "${PROJECT_SOURCE_DIR}/scripts/faults" --seeds 1 --faults 15
          kill-transaction-coordinator checkpoint.after-publish late-commit kill-during-rescale
          flipped-bit-in-checkpoint power-loss full-disk drop-commit-reply pause-taskmanager)
set_tests_properties(FaultCampaignSlice PROPERTIES LABELS replicated TIMEOUT 1200 PROCESSORS 2)

add_test(NAME FailoverCampaignSlice
  COMMAND "${PROJECT_SOURCE_DIR}/scripts/faults" --ha --seeds 1 --faults 6
          kill-leader pause-leader replace-everything)
set_tests_properties(FailoverCampaignSlice PROPERTIES LABELS replicated TIMEOUT 1200 PROCESSORS 2)
