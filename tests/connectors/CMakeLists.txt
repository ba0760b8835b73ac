add_subdirectory(formats)
add_subdirectory(kafka)

weir_test(connectors_test
  SOURCES console_test.cpp filesystem_test.cpp generator_test.cpp text_files_test.cpp
  LIBRARIES weir_console weir_filesystem weir_formats weir_generator)
