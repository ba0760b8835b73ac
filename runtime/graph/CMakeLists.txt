weir_library(weir_graph
  SOURCES
    job_config.cpp
    job_graph.cpp
  PUBLIC weir_data weir_metrics)
