weir_proto_library(weir_kafka_source_proto PROTOS source_state.proto)
weir_library(weir_kafka_source
  SOURCES
    kafka_source.cpp
    kept_record.cpp
    offset_committer.cpp
    offset_gauges.cpp
    offset_rules.cpp
    record_emitter.cpp
    source_coordinator.cpp
    source_reader.cpp
    source_state.cpp
    topic_watcher.cpp
  PUBLIC weir_kafka_client weir_table
  PRIVATE weir_kafka_source_proto)
