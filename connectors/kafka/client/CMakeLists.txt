weir_library(weir_kafka_client
  SOURCES
    cluster.cpp
    consumer.cpp
    handle.cpp
    producer.cpp
    properties.cpp
  PUBLIC weir_base
  PRIVATE PkgConfig::rdkafka)
