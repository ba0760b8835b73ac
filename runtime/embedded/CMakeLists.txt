weir_library(weir_embedded
  SOURCES local_transport.cpp
  PUBLIC weir_jobmanager weir_taskmanager
  PRIVATE weir_rpc)
