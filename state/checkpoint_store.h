#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.h"
#include "state/checkpoint.h"
#include "state/storage/file_system.h"

namespace weir {

/// The durable record of one job, found by its name. Calls block, and come one at a time; but the
/// const ones are quick, and safe from any thread.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// For messages.
  virtual std::string location() const = 0;
  /// A path that load_checkpoint() takes, while that checkpoint is retained.
  virtual std::string location_of(CheckpointNumber number) const = 0;
  /// Where operators write the files that they attach to checkpoints.
  virtual std::string attachment_directory() const = 0;

  /// The number that the next checkpoint must have: 0 at first, then the newest one's plus one.
  virtual CheckpointNumber next_number() = 0;
  /// The newest checkpoint, with every file verified but the keyed state of one that this object
  /// published. Throws PermanentError naming a damaged file,
  /// and never falls back to an older checkpoint, since that would repeat output.
  virtual std::optional<Checkpoint> load_newest() = 0;

  virtual Attempt highest_attempt() = 0;
  /// Durably takes an attempt number. Throws FencedError if it, or a higher one, is taken.
  virtual void claim(Attempt attempt) = 0;

  /// The commit point: on return the checkpoint is durable and the newest. Throws FencedError if
  /// its number is taken or its attempt superseded. After any error it may or may not be there.
  virtual void publish(const Checkpoint& checkpoint) = 0;

  /// Deletes the checkpoints past the retained ones, and the files that only they list.
  virtual void remove_old_checkpoints() = 0;
  /// Also deletes what crashed attempts left unlisted. Call it only after publishing an attempt's
  /// first checkpoint and before its subtasks start, when no one else can need such files. Throws
  /// FencedError if that attempt is superseded.
  virtual void remove_leftovers() = 0;
};

/// The store of job `job_name` in a directory, local, shared or on S3, which is created if it is
/// missing. It keeps the newest `retained` checkpoints. Throws UsageError if the directory cannot
/// be used or if another live run holds the store.
std::unique_ptr<CheckpointStore> open_directory_store(
    const std::string& directory, const std::string& job_name, std::size_t retained,
    storage::Taking taking = storage::Taking::kIfFree);

/// A store for a job without checkpointing. It keeps what is published in memory. Only a savepoint
/// or a rescale attaches files: they go in a folder under `scratch` that is deleted with the store.
std::unique_ptr<CheckpointStore> open_memory_store(const std::string& scratch);

}  // namespace weir
