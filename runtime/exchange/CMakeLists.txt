weir_library(weir_exchange
  SOURCES
    barrier_aligner.cpp
    edge_writer.cpp
    exchange_service.cpp
    frames.cpp
    input_gate.cpp
    job_exchange.cpp
    peer_network.cpp
    progress_merger.cpp
  PUBLIC weir_graph weir_address
  PRIVATE weir_stream)
