weir_library(weir_election UNOPTIMISED
  SOURCES
    election.cpp
    etcd.cpp
  PUBLIC weir_jobmanager
  PRIVATE weir_http nlohmann_json::nlohmann_json PkgConfig::crypto)
