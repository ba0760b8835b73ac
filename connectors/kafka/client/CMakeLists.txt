weir_library(weir_kafka_client
  SOURCES
    cluster.cpp
    consumer.cpp
    dead_letter.cpp
    handle.cpp
    producer.cpp
    properties.cpp
    topic_pattern.cpp
    topic_queue.cpp
  PUBLIC weir_base
  PRIVATE PkgConfig::pcre2 PkgConfig::rdkafka)
