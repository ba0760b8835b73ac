add_subdirectory(registry)

weir_library(weir_formats
  SOURCES
    csv/csv_format.cpp
    csv/decoder.cpp
    csv/encoder.cpp
    csv/header.cpp
    csv/scalars.cpp
    csv/splitter.cpp
    debezium/debezium_format.cpp
    debezium/decoder.cpp
    debezium/document.cpp
    debezium/encoder.cpp
    debezium/event_reader.cpp
    debezium/logical_types.cpp
    debezium/metadata.cpp
    debezium/respeller.cpp
    formats.cpp
    json/base64.cpp
    json/decoder.cpp
    json/encoder.cpp
    json/escape.cpp
    json/file_layout.cpp
    json/indexer.cpp
    json/json_format.cpp
    json/nested_reader.cpp
    json/row_builder.cpp
    json/scanner.cpp
    json/syntax.cpp
    json/token_reader.cpp
    json/value_path.cpp
    json/values.cpp
    near_names.cpp
    raw/charset.cpp
    raw/raw_format.cpp
  PUBLIC weir_table
  PRIVATE simdjson::simdjson)
