weir_library(weir_sql_expr
  SOURCES
    arithmetic.cpp
    calendar.cpp
    call.cpp
    cast.cpp
    comparison.cpp
    conditional.cpp
    decimal_math.cpp
    evaluator.cpp
    expression.cpp
    flink_functions.cpp
    kernel.cpp
    like.cpp
    printer.cpp
    time_zone.cpp
    type_rules.cpp
    utf8.cpp
    value_text.cpp
  PUBLIC weir_data
  PRIVATE weir_sql_parser Boost::headers)
