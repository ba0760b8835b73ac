#include "state/keyed/snapshot.h"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "state/keyed/keyed_snapshot.pb.h"
#include "state/keyed/keyed_store.h"

namespace weir {
namespace keyed {
namespace {

constexpr std::uint32_t kVersion = 1;

[[noreturn]] void refuse(std::string_view reason) {
  throw PermanentError(fmt::format("cannot read the saved keyed state: {}", reason));
}

using FilesByName = std::map<std::string_view, const AttachedFile*>;

Snapshot::Part decode_part(const stored::KeyedPart& stored, const FilesByName& attached) {
  if (stored.begin() >= stored.end() || stored.end() > kKeyGroups) {
    refuse(fmt::format("there are no key groups from {} to {}", stored.begin(), stored.end()));
  }
  Snapshot::Part part{.groups = {.begin = stored.begin(), .end = stored.end()}};
  for (const stored::KeyedFile& file : stored.files()) {
    const auto found = attached.find(file.attached_name());
    if (found == attached.end()) {
      refuse(fmt::format("the checkpoint does not list {}", quote(file.attached_name())));
    }
    if (file.name().empty() || file.name().contains('/')) {
      refuse(fmt::format("{} is no file name", quote(file.name())));
    }
    part.files[{.name = file.name(), .size = found->second->digest.size}] = *found->second;
  }
  return part;
}

}  // namespace

SubtaskState encode_snapshot(const Snapshot& snapshot) {
  SubtaskState state;
  stored::KeyedSubtask stored;
  stored.set_version(kVersion);
  stored.set_watermark(snapshot.watermark);
  stored.set_next_list_position(snapshot.next_list_position);
  for (const auto& [name, signature] : snapshot.signatures) {
    stored::KeyedState& declared = *stored.add_states();
    declared.set_name(name);
    declared.set_signature(signature);
  }
  for (const Snapshot::Part& part : snapshot.parts) {
    stored::KeyedPart& stored_part = *stored.add_parts();
    stored_part.set_begin(static_cast<std::uint32_t>(part.groups.begin));
    stored_part.set_end(static_cast<std::uint32_t>(part.groups.end));
    for (const auto& [file, attached] : part.files) {
      stored::KeyedFile& stored_file = *stored_part.add_files();
      stored_file.set_name(file.name);
      stored_file.set_attached_name(attached.name);
      state.files.push_back(attached);
    }
  }
  state.bytes = stored.SerializeAsString();
  return state;
}

Snapshot decode_snapshot(const SubtaskState& state) {
  if (state.bytes.empty() && state.files.empty()) return {};
  stored::KeyedSubtask stored;
  if (!stored.ParseFromString(state.bytes)) refuse("it is damaged, or of another kind of operator");
  if (stored.version() != kVersion) {
    refuse(fmt::format("it has format version {}, and this Weir reads version {}", stored.version(),
                       kVersion));
  }
  Snapshot snapshot{.watermark = stored.watermark(),
                    .next_list_position = stored.next_list_position()};
  for (const stored::KeyedState& declared : stored.states()) {
    snapshot.signatures[declared.name()] = declared.signature();
  }
  FilesByName attached;
  for (const AttachedFile& file : state.files) attached[file.name] = &file;
  for (const stored::KeyedPart& part : stored.parts()) {
    snapshot.parts.push_back(decode_part(part, attached));
  }
  return snapshot;
}

}  // namespace keyed

std::vector<SubtaskState> deal_keyed_state(const std::vector<SubtaskState>& saved,
                                           std::size_t parallelism) {
  keyed::Snapshot common;
  // By their first group. If `saved` was dealt and never ran, several subtasks list one part.
  std::map<std::size_t, keyed::Snapshot::Part> parts;
  for (const SubtaskState& state : saved) {
    keyed::Snapshot snapshot = keyed::decode_snapshot(state);
    // The highest, so that no key's windows reopen.
    common.watermark = std::max(common.watermark, snapshot.watermark);
    common.next_list_position = std::max(common.next_list_position, snapshot.next_list_position);
    common.signatures.merge(snapshot.signatures);
    for (const keyed::Snapshot::Part& part : snapshot.parts) {
      parts.try_emplace(part.groups.begin, part);
    }
  }

  std::vector<SubtaskState> dealt;
  for (std::size_t subtask = 0; subtask < parallelism; ++subtask) {
    const KeyGroupRange own = key_groups_of(subtask, parallelism);
    keyed::Snapshot snapshot = common;
    for (const auto& [begin, part] : parts) {
      if (std::max(begin, own.begin) < std::min(part.groups.end, own.end)) {
        snapshot.parts.push_back(part);
      }
    }
    dealt.push_back(keyed::encode_snapshot(snapshot));
  }
  return dealt;
}

}  // namespace weir
