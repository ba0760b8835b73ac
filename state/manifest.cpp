#include "state/manifest.h"

#include <cstdint>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/little_endian.h"
#include "base/text.h"
#include "state/checkpoint.pb.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "WEIRCKPT";
constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kHeaderSize = kMagic.size() + sizeof(kFormatVersion);
constexpr std::size_t kChecksumSize = sizeof(std::uint64_t);

std::string coordinator_key(const std::string& uid) { return "coordinator/" + uid; }

std::string subtask_key(const std::string& uid, std::size_t subtask) {
  return fmt::format("subtask/{}/{}", subtask, uid);
}

void encode_file(const AttachedFile& file, stored::File& out) {
  out.set_name(file.name);
  out.set_size(file.digest.size);
  out.set_checksum(file.digest.checksum);
}

AttachedFile decode_file(const stored::File& file) {
  // Listed files get deleted one day, so a name must not lead out of the store.
  if (file.name().contains('/')) throw PermanentError("it lists the path " + quote(file.name()));
  return {.name = file.name(), .digest = {.size = file.size(), .checksum = file.checksum()}};
}

/// The protobuf inside a manifest file, once its frame is known to be sound.
std::string_view checked_body(std::string_view bytes) {
  if (bytes.size() < kHeaderSize + kChecksumSize) throw PermanentError("it is cut short");
  if (!bytes.starts_with(kMagic)) throw PermanentError("it is not a Weir manifest");
  const std::string_view covered = bytes.substr(0, bytes.size() - kChecksumSize);
  if (checksum(covered) != read_little_endian<std::uint64_t>(bytes.substr(covered.size()))) {
    throw PermanentError("its checksum does not match");
  }
  const auto version = read_little_endian<std::uint32_t>(bytes.substr(kMagic.size()));
  if (version != kFormatVersion) {
    throw PermanentError(fmt::format(
        "it has format version {} and this Weir reads up to version {}: run a newer one", version,
        kFormatVersion));
  }
  return covered.substr(kHeaderSize);
}

}  // namespace

std::string encode_manifest(const Checkpoint& checkpoint,
                            const std::optional<AttachedFile>& state_table) {
  stored::Manifest manifest;
  manifest.set_number(checkpoint.number.value());
  manifest.set_attempt(checkpoint.attempt.value());
  manifest.set_lineage(checkpoint.lineage);
  manifest.set_job_name(checkpoint.job_name);
  manifest.set_fingerprint(checkpoint.fingerprint);
  manifest.set_created_at(checkpoint.created_at);
  manifest.set_finished(checkpoint.finished);
  manifest.set_is_draining(checkpoint.is_draining);
  manifest.set_is_savepoint(checkpoint.is_savepoint);
  for (const auto& [lineage, number] : checkpoint.ancestors) {
    stored::Ancestor& ancestor = *manifest.add_ancestors();
    ancestor.set_lineage(lineage);
    ancestor.set_number(number.value());
  }
  if (state_table) encode_file(*state_table, *manifest.mutable_state_table());
  for (const auto& [uid, state] : checkpoint.operators) {
    stored::Operator& stored_operator = *manifest.add_operators();
    stored_operator.set_uid(uid);
    stored_operator.set_is_disposable(state.is_disposable);
    stored_operator.set_signature(state.signature);
    for (const SubtaskState& subtask : state.subtasks) {
      stored::Subtask& stored_subtask = *stored_operator.add_subtasks();
      stored_subtask.set_has_pending_output(subtask.has_pending_output);
      for (const AttachedFile& file : subtask.files)
        encode_file(file, *stored_subtask.add_attached());
    }
  }

  std::string bytes(kMagic);
  append_little_endian(bytes, kFormatVersion);
  bytes += manifest.SerializeAsString();
  append_little_endian(bytes, checksum(bytes));
  return bytes;
}

Manifest decode_manifest(std::string_view bytes) {
  stored::Manifest manifest;
  if (!manifest.ParseFromString(checked_body(bytes))) throw PermanentError("it does not parse");

  Manifest result;
  result.checkpoint = {.number = CheckpointNumber(manifest.number()),
                       .attempt = Attempt(manifest.attempt()),
                       .lineage = manifest.lineage(),
                       .job_name = manifest.job_name(),
                       .fingerprint = manifest.fingerprint(),
                       .created_at = manifest.created_at(),
                       .finished = manifest.finished(),
                       .is_draining = manifest.is_draining(),
                       .is_savepoint = manifest.is_savepoint()};
  for (const stored::Ancestor& ancestor : manifest.ancestors()) {
    result.checkpoint.ancestors[ancestor.lineage()] = CheckpointNumber(ancestor.number());
  }
  if (manifest.has_state_table()) result.state_table = decode_file(manifest.state_table());
  for (const stored::Operator& stored_operator : manifest.operators()) {
    OperatorState& state = result.checkpoint.operators[stored_operator.uid()];
    state.is_disposable = stored_operator.is_disposable();
    state.signature = stored_operator.signature();
    for (const stored::Subtask& stored_subtask : stored_operator.subtasks()) {
      SubtaskState& subtask = state.subtasks.emplace_back();
      subtask.has_pending_output = stored_subtask.has_pending_output();
      for (const stored::File& file : stored_subtask.attached()) {
        subtask.files.push_back(decode_file(file));
      }
    }
  }
  return result;
}

StateEntries state_entries_of(const Checkpoint& checkpoint) {
  StateEntries entries;
  for (const auto& [uid, state] : checkpoint.operators) {
    entries[coordinator_key(uid)] = state.coordinator;
    for (std::size_t subtask = 0; subtask < state.subtasks.size(); ++subtask) {
      entries[subtask_key(uid, subtask)] = state.subtasks[subtask].bytes;
    }
  }
  return entries;
}

void restore_state_entries(const StateEntries& entries, Checkpoint& checkpoint) {
  const auto value_of = [&](const std::string& key) {
    const auto found = entries.find(key);
    if (found == entries.end()) throw PermanentError("it lacks the entry " + quote(key));
    return found->second;
  };
  for (auto& [uid, state] : checkpoint.operators) {
    state.coordinator = value_of(coordinator_key(uid));
    for (std::size_t subtask = 0; subtask < state.subtasks.size(); ++subtask) {
      state.subtasks[subtask].bytes = value_of(subtask_key(uid, subtask));
    }
  }
}

}  // namespace weir
