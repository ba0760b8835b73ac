weir_library(weir_table SOURCES bad_row_handler.cpp plugins.cpp PUBLIC weir_graph)
