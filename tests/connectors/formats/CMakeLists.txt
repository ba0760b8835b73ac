weir_test(formats_test
  SOURCES json_test.cpp raw_test.cpp
  LIBRARIES weir_formats weir_sql_parser simdjson::simdjson)
