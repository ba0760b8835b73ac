weir_library(weir_metrics
  SOURCES
    figures.cpp
    flink_naming.cpp
    metrics.cpp
  PUBLIC weir_base)
