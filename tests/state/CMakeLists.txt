weir_test(state_test SOURCES checkpoint_store_test.cpp LIBRARIES weir_state)

weir_test(keyed_state_test
  SOURCES keyed/database_test.cpp keyed/model_test.cpp keyed/operator_test.cpp keyed/store_test.cpp
          keyed/timer_set_test.cpp
  LIBRARIES weir_keyed weir_state RocksDB::rocksdb-shared)

add_executable(keyed_state_benchmark EXCLUDE_FROM_ALL keyed/benchmark.cpp)
target_link_libraries(keyed_state_benchmark PRIVATE weir_keyed_state fmt::fmt)
weir_enable_warnings(keyed_state_benchmark)
