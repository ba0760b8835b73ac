#include "state/checkpoint_directory.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace weir {
namespace {

constexpr std::size_t kLargestManifest = std::size_t{256} << 20;

/// Runs `read`, and words its failure as damage to the file at `path`.
template <typename Read>
void read_or_report_damage(const std::string& path, Read read) {
  const std::optional<Error> error = error_from(read);
  if (!error) return;
  if (error->restart_can_help()) throw Error(*error);
  throw PermanentError(fmt::format("the file {}: {}", quote_path(path), error->what()));
}

void verify(const std::string& path, const FileDigest& expected) {
  read_or_report_damage(path, [&] {
    if (!storage::file_system_of(path).exists(path)) throw PermanentError("it is missing");
    const FileDigest actual = storage::digest(path);
    if (actual.size != expected.size) {
      throw PermanentError(fmt::format("it has {} instead of {}", count_of(actual.size, "byte"),
                                       with_commas(expected.size)));
    }
    if (actual != expected) throw PermanentError("its checksum does not match");
  });
}

}  // namespace

std::string CheckpointDirectory::path_of(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

std::string CheckpointDirectory::path_of(std::string_view prefix, std::uint64_t number) const {
  return fmt::format("{}/{}{}", path_, prefix, number);
}

std::vector<std::uint64_t> CheckpointDirectory::numbers_after(std::string_view prefix) const {
  std::vector<std::uint64_t> numbers;
  for (const std::string& name : files().list(path_)) {
    if (!name.starts_with(prefix)) continue;
    const std::optional<std::int64_t> number = parse_integer(name.substr(prefix.size()));
    if (number && *number >= 0) numbers.push_back(static_cast<std::uint64_t>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

Manifest CheckpointDirectory::read_manifest(std::uint64_t number) const {
  Manifest manifest =
      decode_manifest(storage::read(path_of(kManifestPrefix, number), kLargestManifest));
  if (manifest.checkpoint.number.value() != number) {
    throw PermanentError(fmt::format("it holds checkpoint {}", manifest.checkpoint.number.value()));
  }
  return manifest;
}

std::map<std::string, FileDigest> CheckpointDirectory::files_of(const Manifest& manifest) const {
  std::map<std::string, FileDigest> files;
  if (manifest.state_table)
    files[path_of(manifest.state_table->name)] = manifest.state_table->digest;
  for (const auto& [name, digest] : attached_files(manifest.checkpoint)) {
    files[attachments() + "/" + name] = digest;
  }
  return files;
}

Checkpoint CheckpointDirectory::load(std::uint64_t number, bool trusts_state) const {
  Manifest manifest;
  read_or_report_damage(path_of(kManifestPrefix, number),
                        [&] { manifest = read_manifest(number); });
  Manifest doubted = manifest;
  std::erase_if(doubted.checkpoint.operators, [&](const auto& entry) {
    return trusts_state && !entry.second.has_pending_output();
  });
  for (const auto& [path, digest] : files_of(doubted)) verify(path, digest);
  if (manifest.state_table) {
    const std::string path = path_of(manifest.state_table->name);
    read_or_report_damage(path, [&] {
      const std::string table = storage::read(path, manifest.state_table->digest.size);
      restore_state_entries(decode_state_table(table), manifest.checkpoint);
    });
  }
  return std::move(manifest.checkpoint);
}

std::string CheckpointDirectory::write_all_but_manifest(const Checkpoint& checkpoint) const {
  if (checkpoint.operators.empty()) return encode_manifest(checkpoint, std::nullopt);
  const std::string name = fmt::format("{}{}-{}.sst", kTablePrefix, checkpoint.number.value(),
                                       checkpoint.attempt.value());
  const std::string table = encode_state_table(state_entries_of(checkpoint));
  const std::unique_ptr<storage::Writer> writer = files().create(path_of(name));
  writer->write(table);
  writer->finish();
  files().sync_directory(path_);
  return encode_manifest(checkpoint, AttachedFile{name, {table.size(), checksum(table)}});
}

}  // namespace weir
