add_library(weir_release INTERFACE)
target_compile_definitions(weir_release INTERFACE WEIR_VERSION="${PROJECT_VERSION}")

weir_proto_library(weir_control_proto PROTOS control.proto)
weir_library(weir_rpc SOURCES conversions.cpp PUBLIC weir_control_proto weir_graph weir_release)
weir_library(weir_grpc_transport SOURCES grpc_transport.cpp PUBLIC weir_address PRIVATE weir_rpc weir_stream)
