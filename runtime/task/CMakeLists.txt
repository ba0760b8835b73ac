weir_library(weir_task
  SOURCES
    chain_driver.cpp
    chained_operator.cpp
    fiber_scheduler.cpp
    operator_chain.cpp
    task.cpp
    thread_scheduler.cpp
    time_share.cpp
  PUBLIC weir_exchange
  PRIVATE Boost::fiber Boost::context)
