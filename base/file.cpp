#include "base/file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace weir {
namespace {

constexpr std::size_t kReadSize = std::size_t{1} << 20;

}  // namespace

File::File(std::string path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_on_file((flags & O_CREAT) != 0 ? "create" : "read", path_);
}

File File::open_for_reading(const std::string& path) { return {path, O_RDONLY}; }

File File::create(const std::string& path) { return {path, O_WRONLY | O_CREAT | O_TRUNC}; }

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string File::read(std::size_t count) {
  std::string bytes;
  std::size_t filled = 0;
  while (filled < count) {
    // Grown step by step, as `count` may be far more than the file holds.
    if (filled == bytes.size()) bytes.resize(std::min(count, std::max(2 * filled, kReadSize)));
    const ssize_t got = ::read(descriptor_, bytes.data() + filled, bytes.size() - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_on_file("read", path_);
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  bytes.resize(filled);
  return bytes;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_on_file("write", path_);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void File::set_direct(bool direct) const {
  (void)::fcntl(descriptor_, F_SETFL, direct ? O_DIRECT : 0);
}

void File::sync() {
  if (::fsync(descriptor_) != 0) fail_on_file("sync", path_);
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_on_file("lock", path_);
  return false;
}

FileDigest digest_file(const std::string& path) {
  File file = File::open_for_reading(path);
  RunningChecksum sum;
  std::uint64_t size = 0;
  for (std::string piece; !(piece = file.read(kReadSize)).empty(); size += piece.size()) {
    sum.add(piece);
  }
  return {.size = size, .checksum = sum.value()};
}

std::string read_file(const std::string& path, std::size_t limit) {
  std::string bytes = File::open_for_reading(path).read(limit + 1);
  if (bytes.size() > limit) {
    throw PermanentError(fmt::format("cannot read {}: it is larger than the limit of {}",
                                     quote_path(path), count_of(limit, "byte")));
  }
  return bytes;
}

bool rename_if_absent(const std::string& from, const std::string& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS refuses that flag, but makes hard links atomically.
  if (errno == EINVAL && ::link(from.c_str(), to.c_str()) == 0) {
    remove_file(from);
    return true;
  }
  if (errno != EEXIST) fail_on_file("create", to);
  return false;
}

void make_directories(const std::string& path) {
  std::filesystem::path parent;
  for (const std::filesystem::path& part : std::filesystem::path(absolute_path(path))) {
    const std::filesystem::path directory = parent / part;
    std::error_code ignored;
    if (!std::filesystem::is_directory(directory, ignored)) {
      if (::mkdir(directory.c_str(), 0777) != 0 && errno != EEXIST) {
        fail_on_file("create the directory", directory);
      }
      if (!std::filesystem::is_directory(directory, ignored))
        fail_on_file("use", directory, ENOTDIR);
      sync_directory(parent);
    }
    parent = directory;
  }
}

void sync_directory(const std::string& path) { File::open_for_reading(path).sync(); }

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail_on_file("list", path, error.value());
  return names;
}

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail_on_file("remove", path);
}

void fail_on_file(std::string_view action, const std::string& path, int code) {
  const bool may_pass = code == ENOSPC || code == EDQUOT || code == EIO || code == ESTALE;
  throw Error(may_pass ? ErrorKind::kTransient : ErrorKind::kPermanent,
              fmt::format("cannot {} {}: {}", action, quote_path(path),
                          std::generic_category().message(code)));
}

std::string quote_path(const std::string& path) { return quote(path, path.size()); }

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string absolute_path(const std::string& path) {
  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error);
  if (error) fail_on_file("find", path, error.value());
  return absolute;
}

}  // namespace weir
