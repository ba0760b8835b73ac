#include "state/keyed/database_environment.h"

#include <algorithm>
#include <cstdarg>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <utility>

#include <rocksdb/cache.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include "state/keyed/database.h"
#include "state/keyed/stored_rows.h"

namespace weir::keyed {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

class UnsyncedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;

  IOStatus Sync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Fsync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
};

class UnsyncedDirectory final : public rocksdb::FSDirectory {
 public:
  IOStatus Fsync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
};

/// No one reads working files after a crash, so they need no syncing. A checkpoint syncs its own.
class UnsyncedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  UnsyncedFileSystem() : FileSystemWrapper(FileSystem::Default()) {}

  const char* Name() const override { return "weir.Unsynced"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<UnsyncedFile>(std::move(*file));
    return status;
  }

  IOStatus NewDirectory(const std::string&, const IOOptions&,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext*) override {
    *directory = std::make_unique<UnsyncedDirectory>();
    return IOStatus::OK();
  }

  IOStatus SyncFile(const std::string&, const rocksdb::FileOptions&, const IOOptions&, bool,
                    IODebugContext*) override {
    return IOStatus::OK();
  }
};

/// Errors reach us as statuses, and a log for each of hundreds of databases would only cost.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}

  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

/// Lets Bloom filters tell that a table has nothing of a list or a map.
class StatePrefix final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "weir.StatePrefix.1"; }

  bool InDomain(const rocksdb::Slice& key) const override {
    return state_prefix_size(key.ToStringView()).has_value();
  }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), state_prefix_size(key.ToStringView()).value_or(key.size())};
  }
};

/// Each database keeps its tables open, and the usual soft limit is only 1,024 files.
void raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  (void)::setrlimit(RLIMIT_NOFILE, &limit);
}

rocksdb::BlockBasedTableOptions table_options(std::size_t block_cache_bytes) {
  rocksdb::BlockBasedTableOptions table;
  // Pinned, so that a newer RocksDB does not change Weir's format unnoticed.
  table.format_version = 6;
  table.block_cache = rocksdb::HyperClockCacheOptions(block_cache_bytes).MakeSharedCache();
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters grow with the state, so they count against the budget, in small pieces.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  return table;
}

}  // namespace

DatabaseEnvironment::DatabaseEnvironment(std::size_t block_cache_bytes)
    : env_(rocksdb::NewCompositeEnv(std::make_shared<UnsyncedFileSystem>())) {
  raise_open_file_limit();
  env_->IncBackgroundThreadsIfNeeded(
      static_cast<int>(std::max(2U, std::thread::hardware_concurrency() / 2)), rocksdb::Env::LOW);

  options_.env = env_.get();
  options_.table_factory.reset(NewBlockBasedTableFactory(table_options(block_cache_bytes)));
  options_.prefix_extractor = std::make_shared<StatePrefix>();
  options_.compression = rocksdb::kLZ4Compression;
  // Small, since a checkpoint must store whatever a compaction rewrites.
  options_.target_file_size_base = 32 * kMiB;
  options_.max_bytes_for_level_base = 128 * kMiB;
  options_.max_manifest_file_size = 16 * kKiB;
  // Each checkpoint makes a table that is soon merged away. Its blocks would stay in the cache, so
  // that even a tiny state came to fill it.
  options_.uncache_aggressiveness = 1000;
  // How long a database that gets no writes may take to notice that its files have expired.
  options_.max_compaction_trigger_wakeup_seconds = 60;

  // What follows keeps each database cheap.
  options_.info_log = std::make_shared<SilentLogger>();
  options_.stats_dump_period_sec = 0;
  options_.stats_persist_period_sec = 0;
  options_.write_buffer_size = 64 * kKiB;
  options_.writable_file_max_buffer_size = 256 * kKiB;
  options_.compaction_readahead_size = 256 * kKiB;
  options_.allow_fallocate = false;
  options_.max_file_opening_threads = 1;
  options_.table_cache_numshardbits = 0;
}

std::shared_ptr<DatabaseEnvironment> make_database_environment(std::size_t block_cache_bytes) {
  return std::make_shared<DatabaseEnvironment>(block_cache_bytes);
}

}  // namespace weir::keyed
