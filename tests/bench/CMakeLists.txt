# A peer of scripts/bench. It runs only where it was built, so it may use all of that processor.
add_executable(bare_loop EXCLUDE_FROM_ALL bare_loop.cpp)
target_link_libraries(bare_loop PRIVATE weir_common PkgConfig::rdkafka simdjson::simdjson fmt::fmt)
target_compile_options(bare_loop PRIVATE -march=native)
weir_enable_warnings(bare_loop)
