#include "connectors/kafka/sink/redo_segment.h"

#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/little_endian.h"

namespace weir::kafka {
namespace {

constexpr std::string_view kMagic = "WEIRREDO";
constexpr std::uint32_t kFormatVersion = 1;

std::string file_header() {
  std::string header(kMagic);
  append_little_endian(header, kFormatVersion);
  return header;
}

}  // namespace

SegmentWriter::SegmentWriter(std::string directory)
    : directory_(std::move(directory)),
      name_("redo-" + random_id()),
      file_(storage::file_system_of(directory_).create(directory_ + "/" + name_)) {
  write(file_header());
}

void SegmentWriter::append(std::string_view block) {
  std::string length;
  append_little_endian<std::uint64_t>(length, block.size());
  write(length);
  write(block);
}

void SegmentWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t copied = bytes.copy(&piece_->bytes[filled_], sizeof(Piece) - filled_);
    bytes.remove_prefix(copied);
    filled_ += copied;
    if (filled_ == sizeof(Piece)) write_piece();
  }
}

void SegmentWriter::write_piece() {
  const std::string_view bytes(piece_->bytes.data(), std::exchange(filled_, 0));
  checksum_.add(bytes);
  file_->set_direct(bytes.size() == sizeof(Piece));
  file_->write(bytes);
  size_ += bytes.size();
}

AttachedFile SegmentWriter::seal() {
  write_piece();
  file_->finish();
  storage::file_system_of(directory_).sync_directory(directory_);
  return {.name = name_, .digest = {.size = size_, .checksum = checksum_.value()}};
}

SegmentReader::SegmentReader(const std::string& path)
    : file_(storage::file_system_of(path).open(path)) {
  const std::string expected = file_header();
  const std::string header = file_->read(expected.size());
  if (header == expected) return;
  if (header.size() < expected.size() || !header.starts_with(kMagic)) {
    throw PermanentError(quote_path(path) + " is not a redo segment");
  }
  throw PermanentError(
      fmt::format("the redo segment {} has format version {} and this Weir reads up to version {}: "
                  "run a newer one",
                  quote_path(path), read_little_endian<std::uint32_t>(header.substr(kMagic.size())),
                  kFormatVersion));
}

std::optional<std::string> SegmentReader::next_block() {
  const std::string length = file_->read(sizeof(std::uint64_t));
  if (length.empty()) return std::nullopt;
  if (length.size() == sizeof(std::uint64_t)) {
    const auto size = read_little_endian<std::uint64_t>(length);
    if (std::string block = file_->read(size); block.size() == size) return block;
  }
  throw PermanentError(quote_path(file_->location()) + " is cut short");
}

}  // namespace weir::kafka
