weir_proto_library(weir_kafka_sink_proto PROTOS sink_state.proto)
weir_library(weir_kafka_sink
  SOURCES
    dead_letter_writer.cpp
    dispatcher.cpp
    exactly_once_delivery.cpp
    kafka_sink.cpp
    marker_topic.cpp
    newest_by_key.cpp
    plain_delivery.cpp
    record_block.cpp
    record_router.cpp
    redo_segment.cpp
    replay_plan.cpp
    second_look.cpp
    sender.cpp
    sink_coordinator.cpp
    sink_recovery.cpp
    sink_state.cpp
    sink_writer.cpp
    topic_rules.cpp
    transactional_producer.cpp
  PUBLIC weir_kafka_client weir_graph weir_storage
  PRIVATE weir_kafka_sink_proto)
