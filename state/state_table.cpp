#include "state/state_table.h"

#include <memory>
#include <string_view>

#include <fmt/format.h>
#include <rocksdb/iterator.h>
#include <rocksdb/options.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include "base/error.h"
#include "base/file.h"

namespace weir {
namespace {

const rocksdb::Options& table_options() {
  static const rocksdb::Options kOptions = [] {
    rocksdb::BlockBasedTableOptions table;
    // Pinned, so that a newer RocksDB does not change Weir's format unnoticed.
    table.format_version = 6;
    table.no_block_cache = true;
    rocksdb::Options options;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    options.compression = rocksdb::kNoCompression;
    return options;
  }();
  return kOptions;
}

void check(const rocksdb::Status& status, std::string_view action, const std::string& path) {
  if (status.ok()) return;
  throw Error(status.IsIOError() ? ErrorKind::kTransient : ErrorKind::kPermanent,
              fmt::format("cannot {} {}: {}", action, quote_path(path), status.ToString()));
}

}  // namespace

void write_state_table(const std::string& path, const StateEntries& entries) {
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), table_options(), /*column_family=*/nullptr,
                                /*invalidate_page_cache=*/false);
  check(writer.Open(path), "create", path);
  for (const auto& [key, value] : entries) check(writer.Put(key, value), "write", path);
  // Finishing syncs the file.
  check(writer.Finish(), "write", path);
}

StateEntries read_state_table(const std::string& path) {
  rocksdb::SstFileReader reader(table_options());
  check(reader.Open(path), "read", path);
  StateEntries entries;
  const std::unique_ptr<rocksdb::Iterator> cursor(reader.NewIterator(rocksdb::ReadOptions()));
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next()) {
    entries.emplace(cursor->key().ToString(), cursor->value().ToString());
  }
  check(cursor->status(), "read", path);
  return entries;
}

}  // namespace weir
