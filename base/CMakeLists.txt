weir_library(weir_base
  SOURCES
    byte_buffer.cpp
    error.cpp
    hash.cpp
    ids.cpp
    options.cpp
    text.cpp
    time.cpp
  PRIVATE PkgConfig::xxhash)
