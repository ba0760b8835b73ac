weir_library(weir_task
  SOURCES
    fiber_scheduler.cpp
    operator_chain.cpp
    task.cpp
    thread_scheduler.cpp
  PUBLIC weir_graph
  PRIVATE Boost::fiber Boost::context)
