#include "state/savepoint.h"

#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/location.h"
#include "base/text.h"
#include "state/checkpoint_directory.h"

namespace weir {
namespace {

constexpr std::string_view kManifestPrefix = CheckpointDirectory::kManifestPrefix;

/// A hard link would be quicker, but then damage to a checkpoint would reach its savepoints too.
void copy_file(storage::Reader& source, const std::string& to, const FileDigest& expected) {
  if (storage::copy(source, to) == expected) return;
  throw PermanentError(
      fmt::format("cannot copy {}: its checksum does not match", quote_path(source.location())));
}

std::unique_ptr<storage::Reader> open(const std::string& location) {
  return storage::file_system_of(location).open(location);
}

struct ManifestPlace {
  CheckpointDirectory directory;
  std::uint64_t number = 0;
};

ManifestPlace find_manifest(const std::string& path) {
  storage::FileSystem& files = storage::file_system_of(path);
  const std::string whole = absolute_location(path);
  const std::string name = whole.substr(whole.rfind('/') + 1);
  const bool is_directory = files.is_directory(path);
  const bool is_manifest = name.starts_with(kManifestPrefix) && !is_directory;
  if (!is_directory && !((is_manifest || !is_on_s3(path)) && files.exists(path))) {
    throw UsageError(
        fmt::format("there is no savepoint at {}: it does not exist", quote_path(path)));
  }
  const CheckpointDirectory directory(is_manifest ? whole.substr(0, whole.rfind('/')) : path);
  std::optional<std::int64_t> number;
  if (is_manifest) {
    number = parse_integer(name.substr(kManifestPrefix.size()));
  } else if (is_directory) {
    const std::vector<std::uint64_t> numbers = directory.numbers_after(kManifestPrefix);
    if (!numbers.empty()) number = static_cast<std::int64_t>(numbers.back());
  }
  if (!number) {
    throw UsageError(fmt::format(
        "{} is neither a Weir savepoint nor a job's checkpoint folder: it has no "
        "'manifest-N' file{}",
        quote_path(path),
        files.exists(path + "/_metadata") ? ". Flink's savepoints cannot be read" : ""));
  }
  return {directory, static_cast<std::uint64_t>(*number)};
}

}  // namespace

void copy_attached_files(const Checkpoint& checkpoint, const std::string& from,
                         const std::string& to) {
  storage::FileSystem& files = storage::file_system_of(to);
  files.make_directories(to);
  for (const auto& [name, digest] : attached_files(checkpoint)) {
    // Names are unique, so one that is there already has this content, or is a copy cut short.
    const std::string target = to + "/" + name;
    if (files.exists(target) && storage::digest(target) == digest) continue;
    files.remove(target);
    copy_file(*open(from + "/" + name), target, digest);
  }
  files.sync_directory(to);
}

PinnedCheckpoint::PinnedCheckpoint(Checkpoint checkpoint, const std::string& attachment_directory)
    : checkpoint_(std::move(checkpoint)) {
  for (const auto& [name, digest] : attached_files(checkpoint_)) {
    files_.emplace(name, open(attachment_directory + "/" + name));
  }
}

void PinnedCheckpoint::write_savepoint(const std::string& path) {
  checkpoint_.is_savepoint = true;
  for (auto& [uid, state] : checkpoint_.operators) {
    for (SubtaskState& subtask : state.subtasks) subtask.has_pending_output = false;
  }
  storage::FileSystem& files = storage::file_system_of(path);
  if (files.exists(path) || files.is_directory(path))
    throw PermanentError(quote_path(path) + " already exists");
  const std::optional<Error> error = error_from([&] {
    const CheckpointDirectory directory(path);
    files.make_directories(directory.attachments());
    for (const auto& [name, digest] : attached_files(checkpoint_)) {
      copy_file(*files_.at(name), directory.attachments() + "/" + name, digest);
    }
    files.sync_directory(directory.attachments());
    files.put(directory.path_of(kManifestPrefix, checkpoint_.number.value()),
              directory.write_all_but_manifest(checkpoint_), {});
  });
  if (!error) return;
  error_from([&] { files.remove_directory(path); });
  throw Error(*error);
}

FoundCheckpoint load_checkpoint(const std::string& path) {
  // A live job deletes each checkpoint soon after the next, perhaps while this reads it.
  constexpr int kTries = 5;
  for (int tries = 1;; ++tries) {
    const ManifestPlace place = find_manifest(path);
    FoundCheckpoint found{.attachment_directory = place.directory.attachments()};
    const std::optional<Error> error =
        error_from([&] { found.checkpoint = place.directory.load(place.number); });
    if (!error) return found;
    if (error->kind() != ErrorKind::kPermanent) throw Error(*error);
    if (tries < kTries && find_manifest(path).number != place.number) continue;
    throw PermanentError(
        fmt::format("cannot use {}, because of {}", quote_path(path), error->what()));
  }
}

}  // namespace weir
