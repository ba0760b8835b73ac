#include "state/storage/file_system.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/location.h"
#include "base/text.h"
#include "state/storage/file_systems.h"

namespace weir::storage {
namespace {

constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20;

/// `to` may be null.
FileDigest pour(Reader& from, Writer* to, std::uint64_t most) {
  RunningChecksum sum;
  std::uint64_t size = 0;
  for (std::string piece; !(piece = from.read(std::min(kPieceBytes, most - size))).empty();) {
    sum.add(piece);
    size += piece.size();
    if (to != nullptr) to->write(piece);
  }
  return {.size = size, .checksum = sum.value()};
}

}  // namespace

FileSystem& file_system_of(const std::string& location) {
  return is_on_s3(location) ? s3_file_system() : local_file_system();
}

std::string read(const std::string& location, std::size_t limit) {
  std::string bytes = file_system_of(location).open(location)->read(limit + 1);
  if (bytes.size() <= limit) return bytes;
  throw PermanentError(fmt::format("cannot read {}: it is larger than the limit of {}",
                                   quote_path(location), count_of(limit, "byte")));
}

FileDigest digest(const std::string& location) {
  return pour(*file_system_of(location).open(location), nullptr, UINT64_MAX);
}

FileDigest copy(Reader& from, const std::string& to, std::uint64_t most) {
  const std::unique_ptr<Writer> writer = file_system_of(to).create(to);
  const FileDigest copied = pour(from, writer.get(), most);
  writer->finish();
  return copied;
}

}  // namespace weir::storage
