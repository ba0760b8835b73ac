weir_library(weir_kafka_table
  SOURCES
    kafka_connector.cpp
    record_codecs.cpp
    record_layout.cpp
    sink_options.cpp
    source_options.cpp
    table_options.cpp
  PUBLIC weir_table
  PRIVATE weir_kafka_sink weir_kafka_source)
