weir_library(weir_registry UNOPTIMISED
  SOURCES client.cpp connection.cpp requests.cpp settings.cpp
  PUBLIC weir_base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::curl weir_kafka_client)
