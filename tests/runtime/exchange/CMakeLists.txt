weir_test(exchange_test
  SOURCES channels_test.cpp stream_test.cpp tasks_test.cpp
  LIBRARIES weir_task weir_stream PkgConfig::crypto)
