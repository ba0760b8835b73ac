weir_test(sql_test
  SOURCES
    harness.cpp
    job_test.cpp
    memory_connector.cpp
  LIBRARIES weir_formats weir_sql)
