weir_test(kafka_test
  SOURCES properties_test.cpp protocol_test.cpp skew_test.cpp source_test.cpp table_test.cpp
  LIBRARIES weir_formats weir_kafka_sink weir_kafka_source weir_kafka_table weir_state)

add_subdirectory(listener)
