#include "state/state_table.h"

#include <memory>
#include <string_view>

#include <rocksdb/env.h>
#include <rocksdb/iterator.h>
#include <rocksdb/options.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include "base/error.h"

namespace weir {
namespace {

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw PermanentError(status.ToString());
}

/// RocksDB reads and writes tables only as files, so this one is a file in memory.
struct TableFile {
  static constexpr const char* kPath = "/table";

  TableFile() {
    rocksdb::BlockBasedTableOptions table;
    // Pinned, so that a newer RocksDB does not change Weir's format unnoticed.
    table.format_version = 6;
    table.no_block_cache = true;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    options.compression = rocksdb::kNoCompression;
    options.env = env.get();
  }

  const std::unique_ptr<rocksdb::Env> env{rocksdb::NewMemEnv(rocksdb::Env::Default())};
  rocksdb::Options options;
};

}  // namespace

std::string encode_state_table(const StateEntries& entries) {
  const TableFile file;
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), file.options, /*column_family=*/nullptr,
                                /*invalidate_page_cache=*/false);
  check(writer.Open(TableFile::kPath));
  for (const auto& [key, value] : entries) check(writer.Put(key, value));
  check(writer.Finish());
  std::string bytes;
  check(rocksdb::ReadFileToString(file.env.get(), TableFile::kPath, &bytes));
  return bytes;
}

StateEntries decode_state_table(std::string_view bytes) {
  const TableFile file;
  check(rocksdb::WriteStringToFile(file.env.get(), bytes, TableFile::kPath));
  rocksdb::SstFileReader reader(file.options);
  check(reader.Open(TableFile::kPath));
  StateEntries entries;
  const std::unique_ptr<rocksdb::Iterator> cursor(reader.NewIterator(rocksdb::ReadOptions()));
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next()) {
    entries.emplace(cursor->key().ToString(), cursor->value().ToString());
  }
  check(cursor->status());
  return entries;
}

}  // namespace weir
