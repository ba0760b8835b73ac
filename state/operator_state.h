#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/file.h"

namespace weir {

/// A file that belongs to a checkpoint as it stands, such as a redo segment. Its writer has synced
/// it and its directory. Checkpoint storage deletes it once no retained checkpoint lists it.
struct AttachedFile {
  /// Relative to the attachment directory.
  std::string name;
  FileDigest digest;

  bool operator==(const AttachedFile&) const = default;
};

/// What one subtask of one operator puts into a checkpoint.
struct SubtaskState {
  /// Small, and in the operator's own format.
  std::string bytes;
  std::vector<AttachedFile> files;
  /// The checkpoint holds output that becomes visible only once it is complete.
  bool has_pending_output = false;
  /// Output was written since the last checkpoint, pending or not. For kill points; not stored.
  bool covers_output = false;

  bool operator==(const SubtaskState&) const = default;
};

/// What one operator puts into a checkpoint.
struct OperatorState {
  std::string coordinator;
  std::vector<SubtaskState> subtasks;
  /// Nothing is lost if a job resumes without this operator.
  bool is_disposable = false;
  /// What the state means; see Node.
  std::string signature;

  bool has_pending_output() const {
    return std::ranges::any_of(subtasks, &SubtaskState::has_pending_output);
  }
  bool operator==(const OperatorState&) const = default;
};

}  // namespace weir
