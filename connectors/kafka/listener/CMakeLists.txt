weir_library(weir_listener
  SOURCES
    committer.cpp
    concurrent_container.cpp
    consumer_loop.cpp
    dead_letters.cpp
    failure.cpp
    invoker.cpp
    ledger.cpp
    mailbox.cpp
    metrics.cpp
    output.cpp
    plan.cpp
    positions.cpp
    receipt.cpp
    watcher.cpp
  PUBLIC weir_kafka_client
  PRIVATE prometheus-cpp::core)
target_include_directories(weir_listener PUBLIC "${PROJECT_SOURCE_DIR}/include")

# These files hold all that libweir-listener.so exports.
add_library(weir_listener_shared SHARED by_type.cpp json.cpp registry.cpp)
target_link_libraries(weir_listener_shared
  PRIVATE weir_listener fmt::fmt prometheus-cpp::core simdjson::simdjson)
weir_enable_warnings(weir_listener_shared)
