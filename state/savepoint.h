#pragma once

#include <string>

#include "state/checkpoint.h"

/// A savepoint is a folder that holds one checkpoint and all its files, so it can be moved. Every
/// call blocks.
namespace weir {

/// The first step: puts a checkpoint's files into the new folder `path`, before the store deletes
/// them.
void stage_savepoint(const Checkpoint& checkpoint, const std::string& attachment_directory,
                     const std::string& path);
/// The second, once the checkpoint's output is committed. The folder is no savepoint before it.
void publish_savepoint(Checkpoint checkpoint, const std::string& path);
/// Deletes a folder that was staged in vain. It never throws.
void discard_savepoint(const std::string& path);

struct FoundCheckpoint {
  Checkpoint checkpoint;
  std::string attachment_directory;
};

/// Reads and verifies a savepoint, the newest checkpoint in a job's folder, or a given manifest.
/// Throws UsageError if there is none at `path`, and PermanentError for a damaged one.
FoundCheckpoint load_checkpoint(const std::string& path);

/// Makes a checkpoint's attached files appear durably in another folder too.
void copy_attached_files(const Checkpoint& checkpoint, const std::string& from,
                         const std::string& to);

}  // namespace weir
