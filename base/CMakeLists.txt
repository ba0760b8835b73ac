weir_library(weir_base
  SOURCES
    blocking.cpp
    byte_buffer.cpp
    error.cpp
    executor.cpp
    file.cpp
    hash.cpp
    host_certificates.cpp
    ids.cpp
    kill_point.cpp
    location.cpp
    log.cpp
    options.cpp
    text.cpp
    time.cpp
    utf8.cpp
  PRIVATE PkgConfig::xxhash spdlog::spdlog)
