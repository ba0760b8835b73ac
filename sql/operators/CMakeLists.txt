weir_library(weir_sql_operators
  SOURCES
    calc_operator.cpp
    deduplicate_operator.cpp
    key_encoder.cpp
    watermark_generator.cpp
  PUBLIC weir_graph weir_sql_expr
  PRIVATE weir_keyed)
