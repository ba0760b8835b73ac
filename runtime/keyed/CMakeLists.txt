weir_library(weir_keyed SOURCES keyed_operator.cpp PUBLIC weir_graph weir_keyed_state)
