weir_library(weir_cli
  SOURCES
    config_file.cpp
    explain.cpp
    job_loading.cpp
    progress.cpp
    run.cpp
    stop_signals.cpp
  PUBLIC weir_graph
  PRIVATE weir_embedded weir_formats weir_kafka_table weir_metrics_server weir_sql
          yaml-cpp::yaml-cpp)

add_executable(weir main.cpp)
target_link_libraries(weir PRIVATE weir_cli CLI11::CLI11 fmt::fmt)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# The argument parser is large and runs once; optimising it would only slow the build.
target_compile_options(weir PRIVATE -O0)
weir_enable_warnings(weir)
