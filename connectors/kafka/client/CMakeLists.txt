weir_library(weir_kafka_client
  SOURCES
    client_watch.cpp
    cluster.cpp
    consumer.cpp
    dead_letter.cpp
    group_consumer.cpp
    handle.cpp
    jaas.cpp
    key_material.cpp
    key_stores.cpp
    login.cpp
    port_probe.cpp
    producer.cpp
    properties.cpp
    refusals.cpp
    topic_pattern.cpp
    topic_queue.cpp
  PUBLIC weir_base
  PRIVATE PkgConfig::openssl PkgConfig::pcre2 PkgConfig::rdkafka)
