weir_library(weir_table SOURCES plugins.cpp PUBLIC weir_graph)
