weir_library(weir_metrics
  SOURCES
    metrics.cpp
  PUBLIC weir_base)
