#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Local files. Every call blocks, and a failure throws an Error that names the path and the cause:
/// a transient one for a full or failing disk, else a permanent one.
namespace weir {

class File {
 public:
  static File open_for_reading(const std::string& path);
  /// Creates the file, or empties it.
  static File create(const std::string& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }

  /// The next `count` bytes; fewer only at the end of the file.
  std::string read(std::size_t count);
  void write(std::string_view bytes);
  /// Sends later writes straight to the disk, or through the page cache again. Direct ones must be
  /// aligned to 4 KiB in memory, length and position. A file system without them ignores this.
  void set_direct(bool direct) const;
  /// Makes the content durable. A new file also needs sync_directory().
  void sync();

  /// Takes an exclusive advisory lock that ends with this object or the process. False if
  /// someone else holds it.
  bool try_lock();

 private:
  File(std::string path, int flags);

  std::string path_;
  int descriptor_;
};

struct FileDigest {
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;

  bool operator==(const FileDigest&) const = default;
};

FileDigest digest_file(const std::string& path);

/// Refuses a file of more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);

/// Renames a file, atomically and only if nothing has the new name. False if something does.
bool rename_if_absent(const std::string& from, const std::string& to);

/// Creates the directory and its missing parents, durably.
void make_directories(const std::string& path);
void sync_directory(const std::string& path);
std::vector<std::string> list_directory(const std::string& path);

/// A file that is already gone is no error.
void remove_file(const std::string& path);

/// Throws the Error for a system call that failed on a file.
[[noreturn]] void fail_on_file(std::string_view action, const std::string& path, int code = errno);

/// A path for a message: quoted, and never cut short.
std::string quote_path(const std::string& path);

bool path_exists(const std::string& path);
std::string absolute_path(const std::string& path);

}  // namespace weir
