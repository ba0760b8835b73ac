#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "tests/faults/dice.h"

namespace weir::e2e {

struct DiskControl;

/// A folder that behaves as a bad disk to the processes that are started with environment().
/// SIGKILL alone would keep all that they wrote, synced or not.
class FaultyDisk {
 public:
  /// Creates `folder`, whose path must be absolute and free of symbolic links.
  explicit FaultyDisk(std::filesystem::path folder);

  std::vector<std::string> environment() const;
  /// For what must survive.
  std::filesystem::path durable() const;
  /// For working files. They meet failing writes, but lose_power() leaves them alone.
  std::filesystem::path scratch() const;

  /// After `spared` more calls that change the disk, `count` of them fail with `error`. Only
  /// those below `place` count, if that is given.
  void fail(int error, int spared = 0, int count = std::numeric_limits<int>::max(),
            const std::filesystem::path& place = {});
  void repair();
  /// How many calls have failed so far.
  int failures() const;

  /// Undoes at random what was not synced: files are cut short, new entries vanish, and deleted or
  /// replaced ones come back. No process may be using the disk.
  void lose_power(Dice& dice);
  /// How many changes have been undone so.
  int changes_lost() const { return changes_lost_; }
  /// Makes what the test itself wrote below a directory durable.
  void sync(const std::filesystem::path& directory) const;

 private:
  void lose_unsynced(const std::filesystem::path& directory, Dice& dice);

  const std::filesystem::path folder_;
  DiskControl* control_ = nullptr;
  int changes_lost_ = 0;
};

}  // namespace weir::e2e
