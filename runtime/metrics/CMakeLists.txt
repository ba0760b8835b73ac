weir_library(weir_metrics
  SOURCES
    figures.cpp
    flink_naming.cpp
    metrics.cpp
  PUBLIC weir_base)

weir_library(weir_metrics_server
  SOURCES metrics_server.cpp
  PUBLIC weir_metrics
  PRIVATE prometheus-cpp::pull)
