add_subdirectory(data)
add_subdirectory(exchange)

weir_test(runtime_test
  SOURCES execution_test.cpp job_master_test.cpp job_store_test.cpp simulation_test.cpp
  LIBRARIES weir_embedded)
