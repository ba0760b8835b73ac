weir_library(weir_address
  SOURCES
    access.cpp
    address.cpp
  PUBLIC weir_base
  PRIVATE PkgConfig::openssl)

weir_library(weir_stream SOURCES stream.cpp PUBLIC weir_address PRIVATE gRPC::grpc++)
