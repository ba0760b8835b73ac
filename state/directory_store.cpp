// The CheckpointStore in a directory. docs/checkpoint-format.md describes its layout.

#include <algorithm>
#include <cstdint>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/location.h"
#include "base/text.h"
#include "state/checkpoint_directory.h"
#include "state/checkpoint_store.h"

namespace weir {
namespace {

constexpr std::string_view kManifestPrefix = CheckpointDirectory::kManifestPrefix;
constexpr std::string_view kAttemptPrefix = "attempt-";

/// One path component that no other job name gives, whatever the name holds.
std::string directory_name_for(const std::string& job_name) {
  constexpr std::size_t kLongest = 200;
  std::string name;
  for (const char c : job_name) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                          (c >= '0' && c <= '9') || c == '-' || c == '_' ||
                          (c == '.' && !name.empty());
    name += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  if (name.size() <= kLongest) return name;
  return fmt::format("{}~{:016x}", name.substr(0, kLongest), checksum(job_name));
}

class DirectoryStore final : public CheckpointStore {
 public:
  DirectoryStore(std::string directory, std::unique_ptr<storage::Lock> lock, std::size_t retained)
      : directory_(std::move(directory)), lock_(std::move(lock)), retained_(retained) {}

  std::string location() const override { return directory_.path(); }
  std::string location_of(CheckpointNumber number) const override {
    return directory_.path_of(kManifestPrefix, number.value());
  }
  std::string attachment_directory() const override { return directory_.attachments(); }

  CheckpointNumber next_number() override {
    const std::vector<std::uint64_t> numbers = directory_.numbers_after(kManifestPrefix);
    return CheckpointNumber(numbers.empty() ? 0 : numbers.back() + 1);
  }

  std::optional<Checkpoint> load_newest() override {
    const std::vector<std::uint64_t> numbers = directory_.numbers_after(kManifestPrefix);
    if (numbers.empty()) return std::nullopt;
    // Reading all keyed state would slow every failover, and RocksDB checks what it reads anyway.
    const bool is_own = last_published_ == CheckpointNumber(numbers.back());
    Checkpoint newest;
    const std::optional<Error> error =
        error_from([&] { newest = directory_.load(numbers.back(), is_own); });
    if (!error) return newest;
    if (error->restart_can_help()) throw Error(*error);
    throw PermanentError(fmt::format(
        "cannot use the newest checkpoint, because of {}. An older checkpoint would repeat output, "
        "so restore this file, or start over with --fresh",
        error->what()));
  }

  Attempt highest_attempt() override {
    const std::vector<std::uint64_t> numbers = directory_.numbers_after(kAttemptPrefix);
    return Attempt(numbers.empty() ? 0 : numbers.back());
  }

  void claim(Attempt attempt) override {
    create_if_absent(directory_.path_of(kAttemptPrefix, attempt.value()), random_id(), attempt);
    check_not_superseded(attempt);
    claimed_ = attempt;
  }

  void publish(const Checkpoint& checkpoint) override {
    const std::optional<Error> error = error_from([&] { write(checkpoint); });
    // Being fenced is the real cause of a failure too: a successor deletes unpublished files.
    if (!error || error->kind() != ErrorKind::kFenced) check_not_superseded(checkpoint.attempt);
    if (error) throw Error(*error);
    last_published_ = checkpoint.number;
  }

  void remove_old_checkpoints() override {
    std::vector<std::uint64_t> old = directory_.numbers_after(kManifestPrefix);
    if (old.size() <= retained_) return;
    const std::vector<std::uint64_t> kept(old.end() - static_cast<std::ptrdiff_t>(retained_),
                                          old.end());
    old.resize(old.size() - retained_);
    const std::set<std::string> needed = paths_listed_by(kept);
    const std::set<std::string> listed = paths_listed_by(old);
    for (const std::uint64_t number : old)
      files().remove(directory_.path_of(kManifestPrefix, number));
    for (const std::string& path : listed) {
      if (!needed.contains(path)) files().remove(path);
    }
  }

  void remove_leftovers() override {
    remove_old_checkpoints();
    std::vector<std::string> found;
    for (const std::string& name : files().list(attachment_directory())) {
      found.push_back(attachment_directory() + "/" + name);
    }
    for (const std::string& name : files().list(location())) {
      if (name.starts_with(CheckpointDirectory::kTablePrefix))
        found.push_back(directory_.path_of(name));
    }
    for (const std::uint64_t attempt : directory_.numbers_after(kAttemptPrefix)) {
      if (Attempt(attempt) < claimed_) found.push_back(directory_.path_of(kAttemptPrefix, attempt));
    }
    const std::function<void()> remove_unfinished = files().find_unfinished(location());
    const std::set<std::string> needed = paths_listed_by(directory_.numbers_after(kManifestPrefix));
    // Only now, so that nothing that was found is a successor's, however long this has been frozen.
    check_not_superseded(claimed_);
    for (const std::string& path : found) {
      if (!needed.contains(path)) files().remove(path);
    }
    remove_unfinished();
  }

 private:
  storage::FileSystem& files() const { return directory_.files(); }

  /// A manifest that cannot be read lists nothing, unless it is the newest: a fresh start leaves a
  /// damaged one behind, and that must not block cleaning for ever.
  std::set<std::string> paths_listed_by(const std::vector<std::uint64_t>& numbers) {
    std::set<std::string> paths;
    for (const std::uint64_t number : numbers) {
      const std::optional<Error> error = error_from([&] {
        for (const auto& [path, digest] : directory_.files_of(directory_.read_manifest(number)))
          paths.insert(path);
      });
      if (error && CheckpointNumber(number).next() == next_number()) throw Error(*error);
    }
    return paths;
  }

  void write(const Checkpoint& checkpoint) {
    const std::string manifest = directory_.write_all_but_manifest(checkpoint);
    // Old manifests are deleted, so a free number does not prove that this writer is current.
    // Checking here keeps a stale writer from leaving a manifest; publish() closes the race.
    check_not_superseded(checkpoint.attempt);
    const std::uint64_t number = checkpoint.number.value();
    const std::optional<Error> error = error_from([&] {
      create_if_absent(directory_.path_of(kManifestPrefix, number), manifest, checkpoint.attempt);
    });
    if (!error) return;
    if (error->kind() == ErrorKind::kFenced && checkpoint.attempt == highest_attempt() &&
        directory_.read_manifest(number).checkpoint.attempt < checkpoint.attempt) {
      throw TransientError(fmt::format("a write of an earlier attempt has taken the place of {}",
                                       quote_path(location_of(checkpoint.number))));
    }
    throw Error(*error);
  }

  void create_if_absent(const std::string& path, std::string_view content, Attempt attempt) {
    if (files().put(path, content, {})) return;
    throw FencedError(fmt::format("attempt {} was fenced: another run of this job wrote {}",
                                  attempt.value(), quote_path(path)));
  }

  void check_not_superseded(Attempt attempt) {
    if (const Attempt highest = highest_attempt(); highest > attempt) {
      throw FencedError(
          fmt::format("attempt {} was fenced: another run of this job claimed attempt {} in {}",
                      attempt.value(), highest.value(), quote_path(location())));
    }
  }

  CheckpointDirectory directory_;
  std::unique_ptr<storage::Lock> lock_;
  Attempt claimed_;
  std::size_t retained_;
  std::optional<CheckpointNumber> last_published_;
};

}  // namespace

std::unique_ptr<CheckpointStore> open_directory_store(const std::string& directory,
                                                      const std::string& job_name,
                                                      std::size_t retained,
                                                      storage::Taking taking) {
  std::unique_ptr<CheckpointStore> store;
  const std::optional<Error> error = error_from([&] {
    std::string own = absolute_location(directory);
    if (!own.ends_with('/')) own += '/';
    own += directory_name_for(job_name);
    storage::FileSystem& files = storage::file_system_of(own);
    files.make_directories(own + "/attached");
    std::unique_ptr<storage::Lock> lock = files.lock(own + "/lock", taking);
    if (!lock) {
      throw UsageError(fmt::format(
          "job {} is already running: another process holds {}. Stop that one, or give this one "
          "another 'pipeline.name'",
          quote(job_name), quote_path(own + "/lock")));
    }
    store = std::make_unique<DirectoryStore>(own, std::move(lock), retained);
  });
  if (!error) return store;
  if (error->kind() == ErrorKind::kUsage) throw UsageError(error->what());
  throw Error(error->restart_can_help() ? ErrorKind::kTransient : ErrorKind::kUsage,
              fmt::format("'execution.checkpointing.dir' is unusable: {}", error->what()));
}

}  // namespace weir
