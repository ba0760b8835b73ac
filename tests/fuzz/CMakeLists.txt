# scripts/fuzz builds the programs. This keeps their sources compiled and linted.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_library(fuzzers UNOPTIMISED SOURCES ${sources} PRIVATE weir_formats weir_sql_parser)
