#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/checkpoint.h"
#include "state/state_table.h"

/// How a checkpoint is split into a manifest and a state table; see docs/checkpoint-format.md.
namespace weir {

struct Manifest {
  /// Without the operators' bytes, which are in the state table.
  Checkpoint checkpoint;
  /// Relative to the manifest. None if the job has no state.
  std::optional<AttachedFile> state_table;
};

std::string encode_manifest(const Checkpoint& checkpoint,
                            const std::optional<AttachedFile>& state_table);
/// Throws PermanentError with the reason, which does not name the file.
Manifest decode_manifest(std::string_view bytes);

StateEntries state_entries_of(const Checkpoint& checkpoint);
/// Puts the operators' bytes back into a decoded manifest's checkpoint. Throws PermanentError.
void restore_state_entries(const StateEntries& entries, Checkpoint& checkpoint);

}  // namespace weir
