add_subdirectory(storage)

weir_proto_library(weir_state_proto PROTOS checkpoint.proto)

weir_library(weir_state
  SOURCES
    checkpoint_directory.cpp
    directory_store.cpp
    manifest.cpp
    memory_store.cpp
    savepoint.cpp
    state_table.cpp
  PUBLIC weir_storage
  PRIVATE weir_state_proto RocksDB::rocksdb-shared)

add_subdirectory(keyed)
