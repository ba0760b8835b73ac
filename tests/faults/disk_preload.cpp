// FaultyDisk's part in each process, loaded with LD_PRELOAD. It stands in for the C library's calls
// that create, write and sync. A sync is only recorded: the real disk has no part in what a test
// loses.

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/faults/disk_layout.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

struct Disk {
  DiskLayout layout{std::getenv(kDiskVariable)};
  DiskControl& control = layout.map_control();
};

/// Never destroyed, as threads may write while the process exits.
Disk& disk() {
  static Disk* const instance = new Disk;
  return *instance;
}

fs::path path_of(int descriptor) {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_within(const fs::path& folder, const fs::path& path) {
  return (path.string() + "/").starts_with(folder.string() + "/");
}

/// Sets errno if so.
bool is_to_fail(const fs::path& path) {
  DiskControl& control = disk().control;
  if (control.doomed <= 0 || !is_within(control.place.data(), path)) return false;
  if (control.spared-- > 0 || control.doomed-- <= 0) return false;
  ++control.failures;
  errno = control.error;
  return true;
}

bool is_to_fail(int descriptor) {
  return disk().control.doomed > 0 && is_to_fail(path_of(descriptor));
}

/// A full disk still opens what it has.
bool is_to_fail_opening(const char* path, int flags) {
  if ((flags & O_CREAT) == 0 || disk().control.doomed <= 0) return false;
  return (disk().control.error != ENOSPC || access(path, F_OK) != 0) && is_to_fail(path);
}

int record_sync(int descriptor) {
  if (is_to_fail(descriptor)) return -1;
  const fs::path path = path_of(descriptor);
  if (!is_within(disk().layout.durable_files(), path)) return 0;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    disk().layout.note_directory_synced(path);
  } else {
    DiskLayout::note_file_synced(descriptor);
  }
  return 0;
}

}  // namespace
}  // namespace weir::e2e

using weir::e2e::is_to_fail;
using weir::e2e::is_to_fail_opening;
using weir::e2e::record_sync;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return is_to_fail(descriptor) ? -1 : syscall(SYS_write, descriptor, bytes, size);
}

ssize_t writev(int descriptor, const iovec* pieces, int count) {
  return is_to_fail(descriptor) ? -1 : syscall(SYS_writev, descriptor, pieces, count);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return is_to_fail(descriptor) ? -1 : syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  return pwrite(descriptor, bytes, size, offset);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return is_to_fail(path) ? -1 : mkdirat(AT_FDCWD, path, mode);
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
int open(const char* path, int flags, ...) {
  std::va_list more;
  va_start(more, flags);
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(more, mode_t) : 0;
  va_end(more);
  return is_to_fail_opening(path, flags) ? -1 : openat(AT_FDCWD, path, flags, mode);
}

[[gnu::alias("open")]] int open64(const char* path, int flags, ...);

int link(const char* from, const char* to) noexcept {
  return is_to_fail(to) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  if (is_to_fail(to)) return -1;
  return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

int rename(const char* from, const char* to) noexcept {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int fsync(int descriptor) { return record_sync(descriptor); }
int fdatasync(int descriptor) { return record_sync(descriptor); }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
