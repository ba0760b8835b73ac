weir_library(weir_taskmanager
  SOURCES
    deployment.cpp
    local_watermark_groups.cpp
    task_manager.cpp
  PUBLIC weir_task
  PRIVATE weir_rpc weir_keyed_state weir_storage)
