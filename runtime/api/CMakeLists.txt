# The installed headers.
add_library(weir_headers INTERFACE)
target_include_directories(weir_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")

weir_library(weir_library_loader
  SOURCES library_check.cpp library_loader.cpp
  PUBLIC weir_base weir_headers
  PRIVATE ${CMAKE_DL_LIBS})

weir_library(weir_api
  SOURCES
    blueprint.cpp
    event_time.cpp
    function_host.cpp
    harness.cpp
    keyed_access.cpp
    keyed_input.cpp
    keyed_process_operator.cpp
    library_job.cpp
    pieces.cpp
    planner.cpp
    record_batch.cpp
    record_rows.cpp
    record_shape.cpp
    transform_operator.cpp
    user_code.cpp
    user_sink.cpp
    user_source.cpp
    watermark_operator.cpp
    window_operator.cpp
    window_rule.cpp
  PUBLIC weir_graph weir_headers weir_table
  PRIVATE weir_keyed weir_library_loader)
