weir_test(data_test SOURCES column_test.cpp conversions_test.cpp LIBRARIES weir_data)
