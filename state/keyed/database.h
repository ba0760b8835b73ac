#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "state/keyed/changes.h"
#include "state/keyed/key_groups.h"
#include "state/keyed/stored_rows.h"

/// All that keyed state needs of RocksDB. The cache above it is the only write buffer: each
/// write-back becomes a sorted table that is ingested whole, so there is no WAL and no memtable.
namespace weir::keyed {

/// What the databases of a process share: the block cache and the threads that compact.
class DatabaseEnvironment;

std::shared_ptr<DatabaseEnvironment> make_database_environment(std::size_t block_cache_bytes);

struct DatabaseFile {
  /// As RocksDB knows it.
  std::string name;
  /// A manifest may grow beyond this. Only the part up to here belongs to the pin.
  std::uint64_t size = 0;

  bool is_manifest() const { return name.starts_with("MANIFEST-"); }
  auto operator<=>(const DatabaseFile&) const = default;
};

/// The files of a database at one moment.
struct PinnedFiles {
  std::string directory;
  std::vector<DatabaseFile> files;
  /// Keeps them from being deleted. It must not outlive the database.
  std::shared_ptr<void> pin;
};

/// Where a copy of each file of a pin is.
using DatabaseCopy = std::map<DatabaseFile, std::string>;

/// The rows of one subtask. It takes no files until something is written. One thread at a time
/// may write, which blocks; reads and the rest are safe from any thread.
class Database {
 public:
  /// Returns whether to go on.
  using RowVisitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Database() = default;

  /// Makes a database that has never been written equal to `copy`, with the same file names.
  virtual void adopt(const DatabaseCopy& copy) = 0;
  /// Adds the state and timers that `copy` has of `groups`.
  virtual void import(const DatabaseCopy& copy, KeyGroupRange groups) = 0;
  /// Atomic for readers. It waits while compaction is far behind.
  virtual void write(Changes changes) = 0;
  virtual PinnedFiles pin() = 0;

  virtual bool was_written() const = 0;
  virtual bool get(std::string_view key, std::string& value) const = 0;
  /// In order, from `from` to the end of its state prefix, or of its domain of timers.
  virtual void scan(std::string_view from, const RowVisitor& visit) const = 0;
  virtual std::uint64_t size_in_bytes() const = 0;

  /// Lets compaction drop the expired rows of `state`, by the clock of set_time().
  virtual void declare(StateId state, std::optional<Duration> ttl) = 0;
  virtual void set_time(std::int64_t now) = 0;
};

/// `directory` must not exist. Once `cancelled` is requested, writing throws Cancelled.
std::unique_ptr<Database> make_database(std::shared_ptr<DatabaseEnvironment> environment,
                                        std::string directory, std::stop_token cancelled);

}  // namespace weir::keyed
