#include "state/savepoint.h"

#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "state/checkpoint_directory.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestPrefix = CheckpointDirectory::kManifestPrefix;
constexpr std::size_t kCopyBytes = std::size_t{1} << 20;

/// A hard link would be quicker, but then damage to a checkpoint would reach its savepoints too.
void copy_file(File& source, const std::string& to, const FileDigest& expected) {
  File copy = File::create(to);
  RunningChecksum sum;
  for (std::string piece; !(piece = source.read(kCopyBytes)).empty();) {
    sum.add(piece);
    copy.write(piece);
  }
  if (sum.value() != expected.checksum) {
    throw PermanentError(
        fmt::format("cannot copy {}: its checksum does not match", quote_path(source.path())));
  }
  copy.sync();
}

FoundCheckpoint find_and_load(const std::string& path) {
  const std::string name = fs::path(path).filename();
  const bool is_manifest = name.starts_with(kManifestPrefix) && !fs::is_directory(path);
  const CheckpointDirectory directory(is_manifest ? fs::absolute(path).parent_path().string()
                                                  : path);
  std::optional<std::int64_t> number;
  if (is_manifest) {
    number = parse_integer(name.substr(kManifestPrefix.size()));
  } else if (fs::is_directory(path)) {
    const std::vector<std::uint64_t> numbers = directory.numbers_after(kManifestPrefix);
    if (!numbers.empty()) number = static_cast<std::int64_t>(numbers.back());
  }
  if (!number) {
    throw UsageError(
        fmt::format("{} is neither a Weir savepoint nor a job's checkpoint folder: it has no "
                    "'manifest-N' file{}",
                    quote_path(path),
                    path_exists(path + "/_metadata") ? ". Flink's savepoints cannot be read" : ""));
  }
  return {directory.load(static_cast<std::uint64_t>(*number)), directory.attachments()};
}

}  // namespace

void copy_attached_files(const Checkpoint& checkpoint, const std::string& from,
                         const std::string& to) {
  make_directories(to);
  for (const auto& [name, digest] : attached_files(checkpoint)) {
    // Names are unique, so one that is there already has this content, or is a copy cut short.
    const std::string target = to + "/" + name;
    if (path_exists(target) && digest_file(target) == digest) continue;
    remove_file(target);
    File source = File::open_for_reading(from + "/" + name);
    copy_file(source, target, digest);
  }
  sync_directory(to);
}

PinnedCheckpoint::PinnedCheckpoint(Checkpoint checkpoint, const std::string& attachment_directory)
    : checkpoint_(std::move(checkpoint)) {
  for (const auto& [name, digest] : attached_files(checkpoint_)) {
    files_.emplace(name, File::open_for_reading(attachment_directory + "/" + name));
  }
}

void PinnedCheckpoint::write_savepoint(const std::string& path) {
  checkpoint_.is_savepoint = true;
  for (auto& [uid, state] : checkpoint_.operators) {
    for (SubtaskState& subtask : state.subtasks) subtask.has_pending_output = false;
  }
  if (path_exists(path)) throw PermanentError(quote_path(path) + " already exists");
  const std::optional<Error> error = error_from([&] {
    const CheckpointDirectory directory(path);
    make_directories(directory.attachments());
    for (const auto& [name, digest] : attached_files(checkpoint_)) {
      copy_file(files_.at(name), directory.attachments() + "/" + name, digest);
    }
    sync_directory(directory.attachments());
    directory.create_if_absent(directory.path_of(kManifestPrefix, checkpoint_.number.value()),
                               directory.write_all_but_manifest(checkpoint_));
  });
  if (!error) return;
  std::error_code ignored;
  fs::remove_all(path, ignored);
  throw Error(*error);
}

FoundCheckpoint load_checkpoint(const std::string& path) {
  // A live job deletes each checkpoint soon after the next, perhaps while this reads it.
  constexpr int kTries = 5;
  if (!path_exists(path)) {
    throw UsageError(
        fmt::format("there is no savepoint at {}: it does not exist", quote_path(path)));
  }
  for (int tries = 1;; ++tries) {
    const fs::file_time_type changed = fs::last_write_time(path);
    FoundCheckpoint found;
    const std::optional<Error> error = error_from([&] { found = find_and_load(path); });
    if (!error) return found;
    if (error->kind() != ErrorKind::kPermanent) throw Error(*error);
    if (tries < kTries && fs::last_write_time(path) != changed) continue;
    throw PermanentError(
        fmt::format("cannot use {}, because of {}", quote_path(path), error->what()));
  }
}

}  // namespace weir
