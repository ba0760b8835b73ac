weir_library(weir_jobmanager
  SOURCES
    job_manager.cpp
    job_master.cpp
    restart_policy.cpp
    slot_pool.cpp
    task_gateway.cpp
  PUBLIC weir_checkpoint
  PRIVATE weir_rpc)
