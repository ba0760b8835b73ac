#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <fcntl.h>
#include <filesystem>
#include <string>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <utility>

#include "tests/e2e/harness/descriptor.h"

/// What FaultyDisk and the library that it loads into processes both know.
namespace weir::e2e {

/// Names the disk's folder to the library.
inline constexpr const char* kDiskVariable = "WEIR_TEST_DISK";

/// Lies in a file that every process maps.
struct DiskControl {
  /// The errno of the calls that fail.
  std::atomic<int> error;
  /// The folder below which they do.
  std::array<char, 4096> place;
  /// So many calls that change the disk still succeed, and then so many fail.
  std::atomic<int> spared;
  std::atomic<int> doomed;
  std::atomic<int> failures;
};

class DiskLayout {
 public:
  explicit DiskLayout(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Writes can fail anywhere below this.
  std::filesystem::path files() const { return folder_ / "files"; }
  /// What is synced is recorded below this.
  std::filesystem::path durable_files() const { return files() / "durable"; }

  /// It stays mapped for the life of the process.
  DiskControl& map_control() const {
    const Descriptor file = open_control();
    checked(ftruncate(file.get(), sizeof(DiskControl)), "size the disk's control file");
    void* memory =
        mmap(nullptr, sizeof(DiskControl), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    checked(memory == MAP_FAILED ? -1 : 0, "map the disk's control file");
    return *static_cast<DiskControl*>(memory);
  }

  /// A synced file gets a time of change that no write gives it, and so loses with the next write.
  static void note_file_synced(int descriptor) {
    const timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = kSyncedTime}};
    futimens(descriptor, times);
  }
  static bool is_synced(const std::filesystem::path& file) {
    struct stat status{};
    return stat(file.c_str(), &status) == 0 && status.st_mtim.tv_sec == kSyncedTime;
  }

  /// Has a hard link for each file that the directory held when it was last synced, and a folder
  /// for each folder.
  std::filesystem::path synced_entries_of(const std::filesystem::path& directory) const {
    std::string name = directory.lexically_relative(files());
    for (char& c : name) c = c == '/' ? '|' : c;
    return folder_ / "synced" / name;
  }

  /// Other threads and processes may change the directory meanwhile.
  void note_directory_synced(const std::filesystem::path& directory) const {
    namespace fs = std::filesystem;
    const Descriptor lock = open_control();
    flock(lock.get(), LOCK_EX);
    const fs::path synced = synced_entries_of(directory);
    const fs::path fresh = folder_ / "fresh-link";
    std::error_code gone;
    fs::create_directories(synced, gone);
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, gone)) {
      const fs::path copy = synced / entry.path().filename();
      if (entry.is_directory(gone)) {
        fs::create_directory(copy, gone);
      } else if (!fs::equivalent(entry, copy, gone)) {
        // In two steps, so that a kill in between leaves the old entry.
        fs::remove(fresh, gone);
        fs::create_hard_link(entry, fresh, gone);
        fs::rename(fresh, copy, gone);
      }
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(synced, gone)) {
      if (!fs::exists(directory / entry.path().filename(), gone)) fs::remove(entry, gone);
    }
  }

 private:
  static constexpr std::time_t kSyncedTime = 1;

  /// Not with open(), which the library replaces.
  Descriptor open_control() const {
    return Descriptor(
        checked(openat(AT_FDCWD, (folder_ / "control").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                "open the disk's control file"));
  }

  std::filesystem::path folder_;
};

}  // namespace weir::e2e
