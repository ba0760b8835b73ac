weir_test(state_test SOURCES checkpoint_store_test.cpp LIBRARIES weir_state)
