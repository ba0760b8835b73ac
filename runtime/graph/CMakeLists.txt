weir_library(weir_graph
  SOURCES
    job_config.cpp
    job_graph.cpp
    partitioned_source.cpp
    row_batch_codec.cpp
    process_config.cpp
    split_watermarks.cpp
    watermark_group.cpp
  PUBLIC weir_address weir_data weir_metrics)
