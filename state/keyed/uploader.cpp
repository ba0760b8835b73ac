#include "state/keyed/uploader.h"

#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/file.h"
#include "base/location.h"
#include "state/keyed/local_files.h"
#include "state/storage/file_system.h"

namespace weir::keyed {

Uploader::Uploader(std::string attachment_directory, const AttachedDatabase& published)
    : directory_(std::move(attachment_directory)) {
  for (const auto& [file, attached] : published) {
    uploads_[file] = {.attached = attached, .was_published = true};
  }
}

AttachedDatabase Uploader::upload(const PinnedFiles& pinned, const KeyedSnapshotRequest& request,
                                  const std::stop_token& cancelled) {
  if (request.last_completed >= std::exchange(last_barrier_, request.barrier)) {
    for (auto& [file, upload] : uploads_) upload.was_published = true;
  }

  storage::FileSystem& files = storage::file_system_of(directory_);
  std::map<DatabaseFile, Upload> previous = std::exchange(uploads_, {});
  AttachedDatabase result;
  bool has_new_files = false;
  for (const DatabaseFile& file : pinned.files) {
    if (cancelled.stop_requested()) throw Cancelled();
    if (auto reused = previous.extract(file)) {
      uploads_.insert(std::move(reused));
    } else {
      if (!std::exchange(has_new_files, true)) files.make_directories(directory_);
      uploads_[file] = {.attached = attach(pinned.directory, file)};
    }
    result[file] = uploads_[file].attached;
  }
  if (has_new_files) files.sync_directory(directory_);

  for (const auto& [file, upload] : previous) {
    if (!upload.was_published) files.remove(directory_ + "/" + upload.attached.name);
  }
  return result;
}

AttachedFile Uploader::attach(const std::string& directory, const DatabaseFile& file) const {
  const std::string name = fmt::format("keyed-{}-{}", random_id(), file.name);
  const std::string from = directory + "/" + file.name;
  const std::string to = directory_ + "/" + name;
  if (is_on_s3(to) || file.is_manifest()) {
    return {name, storage::copy(*storage::file_system_of(from).open(from), to, file.size)};
  }
  link_or_copy_file(from, to, file.size);
  File::open_for_reading(to).sync();
  return {.name = name, .digest = digest_file(to)};
}

}  // namespace weir::keyed
