weir_library(weir_base
  SOURCES
    blocking.cpp
    byte_buffer.cpp
    error.cpp
    executor.cpp
    file.cpp
    hash.cpp
    ids.cpp
    kill_point.cpp
    log.cpp
    options.cpp
    text.cpp
    time.cpp
    utf8.cpp
  PRIVATE PkgConfig::xxhash spdlog::spdlog)
