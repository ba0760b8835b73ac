#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "state/keyed/database.h"
#include "state/keyed/key_groups.h"
#include "state/operator_state.h"

namespace weir::keyed {

/// The files of a database, and the copy that a checkpoint has of each.
using AttachedDatabase = std::map<DatabaseFile, AttachedFile>;

/// What a keyed subtask has in a checkpoint. keyed_snapshot.proto explains the fields.
struct Snapshot {
  struct Part {
    KeyGroupRange groups;
    AttachedDatabase files;
  };

  std::int64_t watermark = std::numeric_limits<std::int64_t>::min();
  std::uint64_t next_list_position = 0;
  /// By the state's name.
  std::map<std::string, std::string> signatures;
  std::vector<Part> parts;
};

SubtaskState encode_snapshot(const Snapshot& snapshot);
/// An empty `state` gives an empty snapshot. Throws PermanentError.
Snapshot decode_snapshot(const SubtaskState& state);

}  // namespace weir::keyed
