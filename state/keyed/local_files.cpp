#include "state/keyed/local_files.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <string_view>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"

namespace weir::keyed {
namespace {

constexpr std::string_view kProcessPrefix = "weir-state-";
constexpr std::size_t kIdLength = 32;
constexpr std::uint64_t kCopyPiece = std::uint64_t{256} << 10;

void make_private_directory(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) != 0) fail_on_file("create", path);
}

/// What stays behind is removed with the process's directory, or by the next process.
void remove_tree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

/// None if someone else holds the directory, or has removed it.
std::optional<File> lock_directory(const std::string& path) {
  std::optional<File> lock;
  const std::optional<Error> error = error_from([&] {
    File directory = File::open_for_reading(path);
    if (directory.try_lock()) lock = std::move(directory);
  });
  if (!path_exists(path)) return std::nullopt;
  if (error) throw Error(*error);
  return lock;
}

void remove_abandoned(const std::string& parent) {
  for (const std::string& name : list_directory(parent)) {
    if (!name.starts_with(kProcessPrefix) || name.size() != kProcessPrefix.size() + kIdLength) {
      continue;
    }
    const std::string path = parent + "/" + name;
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) continue;
    if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid()) continue;
    if (const std::optional<File> lock = lock_directory(path)) remove_tree(path);
  }
}

File claim_directory(const std::string& parent) {
  make_directories(parent);
  remove_abandoned(parent);
  // Until it is locked, another process may take a new directory for an abandoned one.
  while (true) {
    const std::string path = fmt::format("{}/{}{}", parent, kProcessPrefix, random_id());
    make_private_directory(path);
    if (std::optional<File> lock = lock_directory(path)) return *std::move(lock);
  }
}

}  // namespace

ScratchDirectory::ScratchDirectory(std::string path) : path_(std::move(path)) {
  make_private_directory(path_);
}

ScratchDirectory::~ScratchDirectory() { remove_tree(path_); }

ProcessDirectory::ProcessDirectory(const std::string& parent)
    : lock_(claim_directory(absolute_path(parent))) {}

ProcessDirectory::~ProcessDirectory() { remove_tree(path()); }

void copy_file(const std::string& from, const std::string& to, std::uint64_t size) {
  File source = File::open_for_reading(from);
  File target = File::create(to);
  while (size > 0) {
    const std::string piece = source.read(std::min(size, kCopyPiece));
    if (piece.empty()) {
      throw PermanentError(fmt::format("cannot copy {}: it is cut short", quote_path(from)));
    }
    target.write(piece);
    size -= piece.size();
  }
}

void link_or_copy_file(const std::string& from, const std::string& to, std::uint64_t size) {
  if (::link(from.c_str(), to.c_str()) == 0) return;
  // Copying would empty that file, which may be a link to one in a checkpoint.
  if (errno == EEXIST) fail_on_file("create", to);
  copy_file(from, to, size);
}

void make_symbolic_link(const std::string& target, const std::string& link) {
  if (::symlink(absolute_path(target).c_str(), link.c_str()) != 0) fail_on_file("create", link);
}

}  // namespace weir::keyed
