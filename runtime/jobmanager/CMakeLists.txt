weir_library(weir_jobmanager
  SOURCES
    hosted_job.cpp
    job_index.cpp
    job_manager.cpp
    job_master.cpp
    job_store.cpp
    partition_warnings.cpp
    restart_policy.cpp
    sealing.cpp
    slot_pool.cpp
    task_gateway.cpp
    task_manager_roster.cpp
    tenure.cpp
  PUBLIC weir_checkpoint
  PRIVATE weir_rpc PkgConfig::crypto)
