# Schemas, and the plans that pair them with tables. What rows pass through is in weir_formats.
weir_library(weir_avro_schemas UNOPTIMISED
  SOURCES conversion.cpp defaults.cpp derived_schema.cpp read_plan.cpp schema.cpp schema_parser.cpp
          write_plan.cpp
  PUBLIC weir_data
  PRIVATE nlohmann_json::nlohmann_json)
