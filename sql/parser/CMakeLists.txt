weir_library(weir_sql_parser
  SOURCES
    diagnostic.cpp
    expression_parser.cpp
    json_calls.cpp
    lexer.cpp
    literal_parser.cpp
    query_parser.cpp
    secrets.cpp
    special_calls.cpp
    statement_parser.cpp
    table_parser.cpp
    token_stream.cpp
    type_limits.cpp
    type_parser.cpp
  PUBLIC weir_data)
