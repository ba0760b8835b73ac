weir_proto_library(weir_keyed_state_proto PROTOS keyed_snapshot.proto)

weir_library(weir_keyed_state
  SOURCES
    cache.cpp
    changes.cpp
    collection.cpp
    collection_tables.cpp
    database.cpp
    database_environment.cpp
    keyed_store.cpp
    local_files.cpp
    snapshot.cpp
    state_resources.cpp
    stored_rows.cpp
    timer_queue.cpp
    timer_set.cpp
    uploader.cpp
    value_table.cpp
    worker_pool.cpp
  PUBLIC weir_base
  PRIVATE weir_keyed_state_proto weir_storage RocksDB::rocksdb-shared)
