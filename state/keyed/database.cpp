#include "state/keyed/database.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/sst_file_writer.h>

#include "base/blocking.h"
#include "base/error.h"
#include "base/file.h"
#include "base/location.h"
#include "state/keyed/database_environment.h"
#include "state/keyed/local_files.h"
#include "state/storage/file_system.h"

namespace weir::keyed {
namespace {

/// Each table of level 0 slows every read, so writing waits while there are this many.
constexpr int kMostUncompactedTables = 12;
constexpr std::uint64_t kSmallTable = std::uint64_t{256} << 10;
constexpr std::size_t kMostSmallTables = 16;
constexpr Duration kCompactionPoll{5};
constexpr std::uint64_t kLargestImportedTable = std::uint64_t{32} << 20;
constexpr std::chrono::seconds kLongestSweepPeriod = std::chrono::days(30);

void check(const rocksdb::Status& status, std::string_view action, const std::string& directory) {
  if (status.ok()) return;
  throw Error(status.IsIOError() ? ErrorKind::kTransient : ErrorKind::kPermanent,
              fmt::format("cannot {} the keyed state in {}: {}", action, quote_path(directory),
                          status.ToString()));
}

/// Drops expired rows as compaction comes across them.
class Expiry final : public rocksdb::CompactionFilterFactory {
 public:
  const char* Name() const override { return "weir.Expiry"; }

  void declare(StateId state, std::optional<Duration> ttl) {
    const std::scoped_lock lock(mutex_);
    ttls_[state] = ttl;
  }
  void set_time(std::int64_t now) { now_.store(now, std::memory_order_relaxed); }

  /// The age at which a table is compacted for no other reason. If all state has a TTL, little is
  /// left of it by then; otherwise that would rewrite lasting state over and over.
  std::chrono::seconds sweep_period() const {
    const std::scoped_lock lock(mutex_);
    if (ttls_.empty()) return kLongestSweepPeriod;
    std::chrono::seconds period{1};
    for (const auto& [state, ttl] : ttls_) {
      period = std::max(period,
                        ttl ? std::chrono::ceil<std::chrono::seconds>(*ttl) : kLongestSweepPeriod);
    }
    return std::min(period, kLongestSweepPeriod);
  }

  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<RowFilter>(ttls_, now_.load(std::memory_order_relaxed));
  }

 private:
  using Ttls = std::map<StateId, std::optional<Duration>>;

  class RowFilter final : public rocksdb::CompactionFilter {
   public:
    RowFilter(Ttls ttls, std::int64_t now) : ttls_(std::move(ttls)), now_(now) {}

    const char* Name() const override { return "weir.Expiry"; }

    bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value,
                std::string* /*new_value*/, bool* /*is_changed*/) const override {
      const std::optional<StateId> state = state_of_row(key.ToStringView());
      // Nothing may be thrown through RocksDB: a damaged row is left for its reader to report.
      if (!state || value.size() < sizeof(StoredValue::written_at)) return false;
      const auto found = ttls_.find(*state);
      return found != ttls_.end() && found->second &&
             has_expired(parse_stored_value(value.ToStringView()).written_at, *found->second, now_);
    }

   private:
    Ttls ttls_;
    std::int64_t now_;
  };

  mutable std::mutex mutex_;
  Ttls ttls_;
  std::atomic<std::int64_t> now_ = 0;
};

/// Puts the files of `copy` into `directory` as a database, placing each local table with `place`.
template <typename Place>
void lay_out(const DatabaseCopy& copy, const std::string& directory,
             const std::stop_token& cancelled, Place place) {
  for (const auto& [file, source] : copy) {
    const std::string target = directory + "/" + file.name;
    if (cancelled.stop_requested()) throw Cancelled();
    if (is_on_s3(source)) {
      storage::copy(*storage::file_system_of(source).open(source), target);
    } else if (file.is_manifest()) {
      copy_file(source, target, file.size);
    } else {
      place(source, target, file.size);
    }
    if (file.is_manifest()) File::create(directory + "/CURRENT").write(file.name + "\n");
  }
}

class RocksDatabase final : public Database {
 public:
  RocksDatabase(std::shared_ptr<DatabaseEnvironment> environment, std::string directory,
                std::stop_token cancelled)
      : environment_(std::move(environment)),
        path_(std::move(directory)),
        cancelled_(std::move(cancelled)) {}

  void adopt(const DatabaseCopy& copy) override {
    directory_.emplace(path_);
    lay_out(copy, path_, cancelled_, link_or_copy_file);
    open(/*is_new=*/false);
  }

  void import(const DatabaseCopy& copy, KeyGroupRange groups) override {
    const ScratchDirectory directory(path_ + "-import");
    lay_out(
        copy, directory.path(), cancelled_,
        [](const std::string& from, const std::string& to, auto) { make_symbolic_link(from, to); });
    std::unique_ptr<rocksdb::DB> source;
    check(rocksdb::DB::OpenForReadOnly(environment_->options(), directory.path(), &source),
          "restore", path_);
    copy_rows(*source, group_start(groups.begin), group_start(groups.end),
              [](std::string_view) { return true; });
    // Timers sort by time first, so those of all groups are mixed.
    copy_rows(*source, timer_prefix(TimeDomain::kEvent),
              end_of_prefix(timer_prefix(TimeDomain::kProcessing)), [&](std::string_view key) {
                const KeyGroup group = parse_timer_key(key).group;
                return groups.begin <= group && group < groups.end;
              });
  }

  void write(Changes changes) override {
    if (changes.empty()) return;
    changes.sort();
    std::unique_ptr<rocksdb::SstFileWriter> table = begin_table();
    for (std::size_t index = 0; index < changes.size(); ++index) {
      const Changes::Row row = changes[index];
      check(row.is_erased ? table->Delete(row.key) : table->Put(row.key, row.value), "write",
            path_);
    }
    for (const Changes::Range& range : changes.erased_ranges()) {
      check(table->DeleteRange(range.from, range.to), "write", path_);
    }
    ingest(std::move(table));
  }

  PinnedFiles pin() override {
    if (!db_) return {};
    update_sweep_period();
    check(db_->DisableFileDeletions(), "snapshot", path_);
    PinnedFiles pinned{.directory = path_,
                       .pin = {db_.get(), [](rocksdb::DB* db) {
                                 db->EnableFileDeletions().PermitUncheckedError();
                               }}};
    rocksdb::LiveFilesStorageInfoOptions options;
    options.wal_size_for_flush = UINT64_MAX;  // Never flush: there is nothing to.
    std::vector<rocksdb::LiveFileStorageInfo> files;
    check(db_->GetLiveFilesStorageInfo(options, &files), "snapshot", path_);
    for (const rocksdb::LiveFileStorageInfo& file : files) {
      if (file.file_type == rocksdb::kTableFile || file.file_type == rocksdb::kDescriptorFile) {
        pinned.files.push_back({.name = file.relative_filename, .size = file.size});
      }
    }
    return pinned;
  }

  bool was_written() const override { return is_open_.load(std::memory_order_acquire); }

  bool get(std::string_view key, std::string& value) const override {
    if (!was_written()) return false;
    const rocksdb::Status status = db_->Get(point_read_, key, &value);
    if (status.IsNotFound()) return false;
    check(status, "read", path_);
    return true;
  }

  void scan(std::string_view from, const RowVisitor& visit) const override {
    if (!was_written()) return;
    const std::optional<std::size_t> state_prefix = state_prefix_size(from);
    rocksdb::ReadOptions options;
    options.total_order_seek = !state_prefix;
    scan_range(*db_, options, from, end_of_prefix(from.substr(0, state_prefix.value_or(1))), visit);
  }

  std::uint64_t size_in_bytes() const override {
    std::uint64_t size = 0;
    if (was_written()) db_->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &size);
    return size;
  }

  void declare(StateId state, std::optional<Duration> ttl) override {
    expiry_->declare(state, ttl);
  }
  void set_time(std::int64_t now) override { expiry_->set_time(now); }

 private:
  void throw_if_cancelled() const {
    if (cancelled_.stop_requested()) throw Cancelled();
  }

  void open(bool is_new) {
    rocksdb::Options options = environment_->options();
    options.create_if_missing = is_new;
    options.compaction_filter_factory = expiry_;
    sweep_period_ = expiry_->sweep_period();
    options.periodic_compaction_seconds = sweep_period_.count();
    check(rocksdb::DB::Open(options, path_, &db_), "open", path_);
    is_open_.store(true, std::memory_order_release);
  }

  /// States are declared after a restore has opened the database, or even later.
  void update_sweep_period() {
    const std::chrono::seconds period = expiry_->sweep_period();
    if (std::exchange(sweep_period_, period) == period) return;
    check(db_->SetOptions({{"periodic_compaction_seconds", std::to_string(period.count())}}),
          "configure", path_);
  }

  void scan_range(rocksdb::DB& db, rocksdb::ReadOptions options, std::string_view from,
                  const std::string& to, const RowVisitor& visit) const {
    const rocksdb::Slice end(to);
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator(options));
    row->Seek(from);
    while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) {
      row->Next();
    }
    check(row->status(), "read", path_);
  }

  void copy_rows(rocksdb::DB& source, const std::string& from, const std::string& to,
                 const std::function<bool(std::string_view key)>& is_wanted) {
    rocksdb::ReadOptions options;
    options.total_order_seek = true;
    options.fill_cache = false;
    std::unique_ptr<rocksdb::SstFileWriter> table;
    scan_range(source, options, from, to, [&](std::string_view key, std::string_view value) {
      throw_if_cancelled();
      if (!is_wanted(key)) return true;
      if (!table) table = begin_table();
      check(table->Put(key, value), "write", path_);
      if (table->FileSize() >= kLargestImportedTable) ingest(std::exchange(table, nullptr));
      return true;
    });
    if (table) ingest(std::move(table));
  }

  std::string incoming_path() const { return path_ + "/incoming"; }

  std::unique_ptr<rocksdb::SstFileWriter> begin_table() {
    if (!db_) {
      directory_.emplace(path_);
      open(/*is_new=*/true);
    }
    auto table = std::make_unique<rocksdb::SstFileWriter>(
        rocksdb::EnvOptions(environment_->options()), environment_->options(),
        /*column_family=*/nullptr, /*invalidate_page_cache=*/false);
    check(table->Open(incoming_path()), "write", path_);
    return table;
  }

  void ingest(std::unique_ptr<rocksdb::SstFileWriter> table) {
    check(table->Finish(), "write", path_);
    table.reset();
    update_sweep_period();
    wait_for_compaction();
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    check(db_->IngestExternalFile({incoming_path()}, options), "write", path_);
    // RocksDB leaves it if it had to copy; and if it were a link, the next table would empty both.
    remove_file(incoming_path());
    merge_small_tables();
  }

  /// A table that overlaps no other sinks to the last level, where RocksDB never merges it. A quiet
  /// job would so gain a file at every checkpoint.
  void merge_small_tables() {
    rocksdb::ColumnFamilyMetaData tables;
    db_->GetColumnFamilyMetaData(&tables);
    for (const rocksdb::LevelMetaData& level : tables.levels | std::views::drop(1)) {
      std::vector<std::string> neighbours;
      for (const rocksdb::SstFileMetaData& table : level.files) {
        neighbours.push_back(table.name);
        if (table.size > kSmallTable || table.being_compacted) neighbours.clear();
        if (neighbours.size() < kMostSmallTables) continue;
        // It fails if RocksDB has taken one of them meanwhile, and the next table tries again.
        return db_->CompactFiles({}, neighbours, level.level).PermitUncheckedError();
      }
    }
  }

  /// Ingestion ignores RocksDB's own write stalls.
  void wait_for_compaction() const {
    const Deadline patience(std::chrono::days(1), cancelled_);
    std::string tables;
    while (db_->GetProperty(rocksdb::DB::Properties::kNumFilesAtLevelPrefix + "0", &tables) &&
           std::stoi(tables) >= kMostUncompactedTables) {
      std::uint64_t errors = 0;
      db_->GetIntProperty(rocksdb::DB::Properties::kBackgroundErrors, &errors);
      if (errors > 0) {
        throw TransientError(fmt::format("cannot compact the keyed state in {}; is that disk full?",
                                         quote_path(path_)));
      }
      patience.back_off(kCompactionPoll);
    }
  }

  const std::shared_ptr<DatabaseEnvironment> environment_;
  const std::string path_;
  const std::stop_token cancelled_;
  const std::shared_ptr<Expiry> expiry_ = std::make_shared<Expiry>();
  const rocksdb::ReadOptions point_read_;
  std::chrono::seconds sweep_period_{};
  std::optional<ScratchDirectory> directory_;
  std::unique_ptr<rocksdb::DB> db_;
  /// Publishes db_ to readers.
  std::atomic<bool> is_open_ = false;
};

}  // namespace

std::unique_ptr<Database> make_database(std::shared_ptr<DatabaseEnvironment> environment,
                                        std::string directory, std::stop_token cancelled) {
  return std::make_unique<RocksDatabase>(std::move(environment), std::move(directory),
                                         std::move(cancelled));
}

}  // namespace weir::keyed
