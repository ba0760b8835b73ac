weir_library(weir_checkpoint
  SOURCES
    checkpoint_coordinator.cpp
    recovery.cpp
  PUBLIC weir_graph weir_state)
