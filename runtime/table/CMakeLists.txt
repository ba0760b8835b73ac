weir_library(weir_table
  SOURCES
    bad_row_handler.cpp
    io_thread.cpp
    job_files.cpp
    plugins.cpp
    table_options.cpp
  PUBLIC weir_graph)
