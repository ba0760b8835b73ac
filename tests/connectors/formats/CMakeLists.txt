weir_test(formats_test
  SOURCES csv_test.cpp debezium_test.cpp json_test.cpp raw_test.cpp text_formats_test.cpp
  LIBRARIES weir_formats weir_sql_parser simdjson::simdjson)

weir_test(protobuf_test
  SOURCES protobuf_reference.cpp protobuf_schema_test.cpp protobuf_test.cpp
  LIBRARIES weir_formats weir_sql_parser local_registry protobuf::libprotobuf)
weir_shares_protobuf_objects(protobuf_reference.cpp)

weir_test(registry_test SOURCES registry_test.cpp LIBRARIES weir_registry e2e_harness local_registry)

weir_test(avro_test SOURCES avro_test.cpp LIBRARIES weir_formats weir_sql_parser local_registry)
