#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "state/manifest.h"
#include "state/storage/file_system.h"

namespace weir {

/// The files of checkpoints in one folder, be it a job's or a savepoint's; see
/// docs/checkpoint-format.md. It takes no lock, and every call blocks.
class CheckpointDirectory {
 public:
  static constexpr std::string_view kManifestPrefix = "manifest-";
  static constexpr std::string_view kTablePrefix = "state-";

  explicit CheckpointDirectory(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  storage::FileSystem& files() const { return storage::file_system_of(path_); }
  std::string attachments() const { return path_ + "/attached"; }
  std::string path_of(std::string_view name) const;
  std::string path_of(std::string_view prefix, std::uint64_t number) const;

  /// The numbers of the files named `prefix` and a number, ascending.
  std::vector<std::uint64_t> numbers_after(std::string_view prefix) const;

  Manifest read_manifest(std::uint64_t number) const;
  /// By path.
  std::map<std::string, FileDigest> files_of(const Manifest& manifest) const;
  /// Verifies every file. Damage throws PermanentError: "the file <path>: <cause>".
  /// `trusts_state` skips the attached files that hold no pending output.
  Checkpoint load(std::uint64_t number, bool trusts_state = false) const;

  /// Writes all that a checkpoint's manifest lists but its attached files; returns the manifest.
  std::string write_all_but_manifest(const Checkpoint& checkpoint) const;

 private:
  std::string path_;
};

}  // namespace weir
