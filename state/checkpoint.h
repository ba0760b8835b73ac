#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "base/ids.h"
#include "state/operator_state.h"

namespace weir {

/// Everything that a job needs to go on from one consistent point.
struct Checkpoint {
  CheckpointNumber number;
  /// The attempt that published it.
  Attempt attempt;
  /// Shared by all checkpoints that descend from one fresh start.
  std::string lineage;
  /// For each lineage that the job was restored from, the last checkpoint of it that counts.
  std::map<std::string, CheckpointNumber> ancestors;
  std::string job_name;
  std::uint64_t fingerprint = 0;
  /// Epoch milliseconds.
  std::int64_t created_at = 0;
  /// Bounded input was used up, and all output committed.
  bool finished = false;
  /// Event time was being ended for good, so whoever resumes must read no more, and finish that.
  bool is_draining = false;
  bool is_savepoint = false;
  /// By the operator's uid.
  std::map<std::string, OperatorState> operators;

  bool has_pending_output() const {
    return std::ranges::any_of(operators,
                               [](const auto& entry) { return entry.second.has_pending_output(); });
  }
  /// Whether this one is `other`, or the job came here by way of it.
  bool descends_from(const Checkpoint& other) const {
    const auto ancestor = ancestors.find(other.lineage);
    return (lineage == other.lineage && number >= other.number) ||
           (ancestor != ancestors.end() && ancestor->second >= other.number);
  }
  bool operator==(const Checkpoint&) const = default;
};

/// By name. Subtasks may share a file after a rescale.
inline std::map<std::string, FileDigest> attached_files(const OperatorState& state) {
  std::map<std::string, FileDigest> files;
  for (const SubtaskState& subtask : state.subtasks) {
    for (const AttachedFile& file : subtask.files) files[file.name] = file.digest;
  }
  return files;
}

inline std::map<std::string, FileDigest> attached_files(const Checkpoint& checkpoint) {
  std::map<std::string, FileDigest> files;
  for (const auto& [uid, state] : checkpoint.operators) files.merge(attached_files(state));
  return files;
}

/// In bytes, with the attached files.
inline std::uint64_t size_of(const OperatorState& state) {
  std::uint64_t size = state.coordinator.size();
  for (const SubtaskState& subtask : state.subtasks) size += subtask.bytes.size();
  for (const auto& [name, digest] : attached_files(state)) size += digest.size;
  return size;
}

inline std::uint64_t size_of(const Checkpoint& checkpoint) {
  std::uint64_t size = 0;
  for (const auto& [uid, state] : checkpoint.operators) size += size_of(state);
  return size;
}

}  // namespace weir
