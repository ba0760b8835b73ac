weir_library(weir_s3 UNOPTIMISED
  SOURCES
    s3_client.cpp
    s3_file_system.cpp
    s3_lock.cpp
  PUBLIC weir_base
  PRIVATE aws-cpp-sdk-s3 aws-cpp-sdk-core)

weir_library(weir_storage
  SOURCES
    file_system.cpp
    local_file_system.cpp
  PUBLIC weir_base
  PRIVATE weir_s3)
