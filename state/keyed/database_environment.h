#pragma once

#include <cstddef>
#include <memory>

#include <rocksdb/env.h>
#include <rocksdb/options.h>

namespace weir::keyed {

/// How RocksDB is set up. Only database.cpp includes this, as RocksDB's headers are heavy.
class DatabaseEnvironment {
 public:
  explicit DatabaseEnvironment(std::size_t block_cache_bytes);

  /// They refer to this object.
  const rocksdb::Options& options() const { return options_; }

 private:
  std::unique_ptr<rocksdb::Env> env_;
  rocksdb::Options options_;
};

}  // namespace weir::keyed
