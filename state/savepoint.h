#pragma once

#include <map>
#include <memory>
#include <string>

#include "state/checkpoint.h"
#include "state/storage/file_system.h"

/// A savepoint is a folder that holds one checkpoint and all its files, so it can be moved. Every
/// call blocks.
namespace weir {

/// A checkpoint whose attached files are open, so that they last even if its store deletes them.
class PinnedCheckpoint {
 public:
  PinnedCheckpoint(Checkpoint checkpoint, const std::string& attachment_directory);

  /// Copies it into the new folder `path`, once its output is committed. The folder is no savepoint
  /// before this returns, and is deleted if it throws. Call it once.
  void write_savepoint(const std::string& path);

 private:
  Checkpoint checkpoint_;
  /// By name.
  std::map<std::string, std::unique_ptr<storage::Reader>> files_;
};

struct FoundCheckpoint {
  Checkpoint checkpoint;
  std::string attachment_directory;
};

/// Reads and verifies a savepoint, the newest checkpoint in a job's folder, or a given manifest.
/// Throws UsageError if there is none at `path`, and PermanentError for a damaged one.
FoundCheckpoint load_checkpoint(const std::string& path);

/// Copies a checkpoint's attached files durably into another folder.
void copy_attached_files(const Checkpoint& checkpoint, const std::string& from,
                         const std::string& to);

}  // namespace weir
