weir_library(weir_kafka_api
  SOURCES format_plan.cpp kafka_nodes.cpp
  PUBLIC weir_api
  PRIVATE weir_kafka_sink weir_kafka_source weir_kafka_table)
