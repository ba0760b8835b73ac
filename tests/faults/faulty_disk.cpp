#include "tests/faults/faulty_disk.h"

#include <cstdlib>
#include <set>
#include <utility>

#include "tests/faults/disk_layout.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> names_in(const fs::path& directory) {
  std::set<fs::path> names;
  std::error_code missing;
  for (const fs::path& entry : fs::directory_iterator(directory, missing)) {
    names.insert(entry.filename());
  }
  return names;
}

}  // namespace

FaultyDisk::FaultyDisk(fs::path folder) : folder_(std::move(folder)) {
  fs::create_directories(durable());
  fs::create_directories(scratch());
  control_ = &DiskLayout(folder_).map_control();
}

std::vector<std::string> FaultyDisk::environment() const {
  const fs::path library = fs::canonical("/proc/self/exe").parent_path() / "libdisk_preload.so";
  // LD_PRELOAD cannot hold a path with a space, as the checkout's may be.
  const fs::path link = folder_ / library.filename();
  if (!fs::exists(link)) fs::create_symlink(library, link);
  const char* asan = std::getenv("ASAN_OPTIONS");
  return {"LD_PRELOAD=" + link.string(), std::string(kDiskVariable) + "=" + folder_.string(),
          std::string("ASAN_OPTIONS=verify_asan_link_order=0 ") + (asan == nullptr ? "" : asan)};
}

fs::path FaultyDisk::durable() const { return DiskLayout(folder_).durable_files(); }
fs::path FaultyDisk::scratch() const { return DiskLayout(folder_).files() / "scratch"; }

void FaultyDisk::fail(int error, int spared, int count, const fs::path& place) {
  repair();
  const std::string folder = place.empty() ? DiskLayout(folder_).files() : place;
  control_->place.at(folder.copy(control_->place.data(), control_->place.size())) = '\0';
  control_->error = error;
  control_->spared = spared;
  control_->doomed = count;
}

void FaultyDisk::repair() { control_->doomed = 0; }

int FaultyDisk::failures() const { return control_->failures; }

void FaultyDisk::lose_power(Dice& dice) {
  lose_unsynced(durable(), dice);
  sync(durable());
}

void FaultyDisk::lose_unsynced(const fs::path& directory, Dice& dice) {
  const fs::path synced = DiskLayout(folder_).synced_entries_of(directory);
  std::set<fs::path> names = names_in(directory);
  names.merge(names_in(synced));
  for (const fs::path& name : names) {
    const fs::path now = directory / name;
    const fs::path then = synced / name;
    std::error_code missing;
    const bool is_unchanged = fs::is_directory(then) || fs::equivalent(now, then, missing);
    // A disk may well have written a change that nobody asked it to.
    if (!is_unchanged && !dice.one_in(4)) {
      ++changes_lost_;
      fs::remove_all(now);
      if (fs::exists(then)) fs::create_hard_link(then, now);
    }
    if (fs::is_directory(now)) {
      lose_unsynced(now, dice);
    } else if (fs::exists(now) && !DiskLayout::is_synced(now) && !fs::is_empty(now)) {
      ++changes_lost_;
      fs::resize_file(now, dice.below(fs::file_size(now)));
    }
  }
}

void FaultyDisk::sync(const fs::path& directory) const {
  for (const fs::path& name : names_in(directory)) {
    if (fs::is_directory(directory / name)) {
      sync(directory / name);
    } else {
      DiskLayout::note_file_synced(
          Descriptor(open((directory / name).c_str(), O_RDONLY | O_CLOEXEC)).get());
    }
  }
  DiskLayout(folder_).note_directory_synced(directory);
}

}  // namespace weir::e2e
