weir_test(base_test SOURCES base_test.cpp LIBRARIES weir_base)
