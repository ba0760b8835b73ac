#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "base/ids.h"
#include "state/keyed/keyed_store.h"
#include "state/keyed/snapshot.h"

namespace weir::keyed {

/// Gives checkpoints the files of one database, each file once. Calls block, and come one at a
/// time.
///
/// Checkpoint storage deletes a file once a checkpoint has listed it and no retained one does. So a
/// file that is still live is either in the last completed checkpoint, or has only been in aborted
/// ones. It is safe to reuse either way, and in the second case it is for this class to delete.
class Uploader {
 public:
  /// `published` are files of the database that the newest checkpoint lists.
  Uploader(std::string attachment_directory, const AttachedDatabase& published);

  /// The files are durable on return. Throws Cancelled.
  AttachedDatabase upload(const PinnedFiles& pinned, const KeyedSnapshotRequest& request,
                          const std::stop_token& cancelled);

 private:
  struct Upload {
    AttachedFile attached;
    bool was_published = false;
  };

  AttachedFile attach(const std::string& directory, const DatabaseFile& file) const;

  const std::string directory_;
  /// What the snapshot of last_barrier_ lists.
  std::map<DatabaseFile, Upload> uploads_;
  BarrierId last_barrier_;
};

}  // namespace weir::keyed
