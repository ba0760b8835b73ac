weir_library(weir_cli UNOPTIMISED
  SOURCES
    checkpoint.cpp
    cluster_client.cpp
    config_file.cpp
    control.cpp
    explain.cpp
    job_loading.cpp
    jobmanager.cpp
    list.cpp
    process.cpp
    progress.cpp
    run.cpp
    settings.cpp
    standby.cpp
    status.cpp
    stop_signals.cpp
    submit.cpp
    taskmanager.cpp
    terminal.cpp
    transactions.cpp
  PUBLIC weir_graph
  PRIVATE weir_console weir_election weir_embedded weir_filesystem weir_formats weir_generator weir_kafka_api
          weir_kafka_table weir_metrics_server weir_sql
          weir_grpc_transport weir_web nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)

# libweir.so holds all of Weir, so that the program and the jobs that it loads share one copy.
add_library(weir_shared SHARED main.cpp)
target_link_libraries(weir_shared PRIVATE weir_cli weir_release CLI11::CLI11 fmt::fmt)
# The argument parser is large and runs once; optimising it would only slow the build.
target_compile_options(weir_shared PRIVATE -O0)
weir_enable_warnings(weir_shared)

add_executable(weir program.cpp)
target_link_libraries(weir PRIVATE weir_shared weir_common)
weir_enable_warnings(weir)
