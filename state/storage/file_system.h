#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

/// The files of checkpoints, wherever base/location.h lets them be. Every call blocks, and is safe
/// from any thread. A failure throws an Error that names the location, and is transient if a later
/// try may succeed.
namespace weir::storage {

/// A file lasts for its reader even if this process removes it.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual const std::string& location() const = 0;
  /// The next `count` bytes; fewer only at the end.
  virtual std::string read(std::size_t count) = 0;
};

/// Until it is finished, its file may be absent or cut short.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual void write(std::string_view bytes) = 0;
  /// As File::set_direct().
  virtual void set_direct(bool /*direct*/) {}
  /// Makes the content durable. The file also needs FileSystem::sync_directory().
  virtual void finish() = 0;
};

/// Held until it is destroyed, or its process ends. It keeps a second run from starting by mistake;
/// safety does not rest on it.
class Lock {
 public:
  virtual ~Lock() = default;
};

enum class Taking : std::uint8_t {
  kIfFree,
  /// For one who knows that the holder's time is over, though it may only be frozen.
  kByForce,
};

struct PutOptions {
  bool may_replace = false;
  /// Only its owner may read it, where files have owners.
  bool is_private = false;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual std::unique_ptr<Reader> open(const std::string& location) = 0;
  virtual std::unique_ptr<Writer> create(const std::string& location) = 0;
  /// Makes a file appear whole and durably, or not at all. False if it exists and may not be
  /// replaced. That can be told only if no two writers give the same content.
  virtual bool put(const std::string& location, std::string_view content, PutOptions options) = 0;
  /// A file that is already gone is no error.
  virtual void remove(const std::string& location) = 0;

  virtual bool exists(const std::string& location) = 0;
  /// Only to be compared with others.
  virtual std::int64_t modified_at(const std::string& location) = 0;
  /// Null if someone else holds it.
  virtual std::unique_ptr<Lock> lock(const std::string& location, Taking taking) = 0;

  /// On S3, a directory exists while it holds something.
  virtual bool is_directory(const std::string& location) = 0;
  virtual std::vector<std::string> list(const std::string& directory) = 0;
  virtual void make_directories(const std::string& directory) = 0;
  virtual void sync_directory(const std::string& directory) = 0;
  /// Makes the directory, and throws unless files can be made in it.
  virtual void check_writable(const std::string& directory) = 0;
  virtual void remove_directory(const std::string& directory) = 0;
  /// Finds the writes in `directory` that have not ended, and returns what removes just those.
  virtual std::function<void()> find_unfinished(const std::string& directory) = 0;
};

FileSystem& file_system_of(const std::string& location);

/// Refuses a file of more than `limit` bytes.
std::string read(const std::string& location, std::size_t limit);
FileDigest digest(const std::string& location);
/// Copies up to `most` bytes into a finished file.
FileDigest copy(Reader& from, const std::string& to,
                std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

}  // namespace weir::storage
