weir_proto_library(weir_control_proto PROTOS control.proto)
weir_library(weir_rpc SOURCES conversions.cpp PUBLIC weir_control_proto weir_graph)
