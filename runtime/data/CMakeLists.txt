weir_library(weir_data
  SOURCES
    column.cpp
    row_batch.cpp
    types.cpp
  PUBLIC weir_base)
