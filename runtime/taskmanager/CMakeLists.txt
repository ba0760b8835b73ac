weir_library(weir_taskmanager SOURCES task_manager.cpp PUBLIC weir_task PRIVATE weir_rpc)
