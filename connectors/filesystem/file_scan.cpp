#include "connectors/filesystem/file_scan.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sys/stat.h>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "connectors/formats/common/signatures.h"
#include "runtime/data/temporal.h"

namespace weir::files {
namespace {

constexpr std::size_t kBlockSize = std::size_t{256} << 10;
constexpr std::size_t kLargestRecord = std::size_t{256} << 20;
constexpr std::size_t kNone = std::string_view::npos;
/// Flink unpacks these.
constexpr auto kCompressed =
    std::to_array<std::string_view>({".bz2", ".deflate", ".gz", ".gzip", ".xz", ".zst"});

using Status = struct stat;

[[noreturn]] void fail(const std::string& path, std::string_view cause) {
  throw PermanentError(fmt::format("cannot read {}: {}", quote_path(path), cause));
}

[[noreturn]] void fail_with_errno(const std::string& path) {
  fail(path, std::generic_category().message(errno));
}

std::string path_of(const std::string& root, const std::string& name) {
  return name.empty() ? root : root + (root.ends_with('/') ? "" : "/") + name;
}

void list_below(const FileScan& scan, const std::string& root, const std::string& name,
                std::vector<std::string>& names) {
  const std::string path = path_of(root, name);
  Status status{};
  if (::stat(path.c_str(), &status) != 0) {
    // It was taken away while we looked.
    if (errno == ENOENT && !name.empty()) return;
    fail_with_errno(path);
  }
  if (S_ISDIR(status.st_mode)) {
    for (const std::string& entry : list_directory(path)) {
      if ((entry[0] == '.' || entry[0] == '_') && !scan.partitioning.names_a_key(entry)) continue;
      list_below(scan, root, name.empty() ? entry : name + "/" + entry, names);
    }
  } else if (!scan.is_wanted || scan.is_wanted(path)) {
    if (!S_ISREG(status.st_mode)) fail(path, "it is neither a plain file nor a directory");
    if (std::ranges::any_of(kCompressed, [&](auto ending) { return path.ends_with(ending); })) {
      fail(path, "compressed files are not supported");
    }
    names.push_back(name);
  }
}

Column metadata_of(std::string_view key, const std::string& path, const Status& status) {
  if (key == kSizeKey) {
    Column size(Storage::kInt64);
    size.append<std::int64_t>(status.st_size);
    return size;
  }
  if (key == kModificationTimeKey) {
    Column time(Storage::kInt128);
    time.append(truncate_fraction(
        (Int128{status.st_mtim.tv_sec} * kNanosPerSecond) + status.st_mtim.tv_nsec, 3));
    return time;
  }
  Column text(Storage::kBytes);
  text.append_bytes(key == kPathKey ? path : path.substr(path.rfind('/') + 1));
  return text;
}

/// Moves the record that ends at `end` from the start of `rest` to the block.
void take_record(const TextLayout& layout, std::string_view& rest, std::size_t end, Block& block) {
  std::string_view record = rest.substr(0, end);
  const std::size_t length = std::min(record.size() + 1, rest.size());
  const Position start = block.positions.back();
  const Position next{
      .offset = start.offset + length,
      .lines = start.lines + 1 + (record.contains('\n') ? std::ranges::count(record, '\n') : 0)};
  rest.remove_prefix(length);
  if (record.ends_with('\r')) record.remove_suffix(1);
  if (start.offset == 0 && layout.is_utf8) record = without_byte_order_mark(record);
  if (record.find_first_not_of(layout.blanks) == kNone) record = record.substr(0, 0);
  block.records.push_back(record);
  block.positions.push_back(next);
}

/// Finds whole records in the block's bytes, which begin at its only position. A block that has
/// grown for one long record leaves what follows it to the next.
void cut_records(const TextLayout& layout, Block& block) {
  std::string_view rest(block.bytes);
  while (!rest.empty() && block.bytes.size() - rest.size() < kBlockSize) {
    std::size_t end = layout.find_end(rest, /*is_all=*/false);
    if (end != kNone) {
      take_record(layout, rest, end, block);
      continue;
    }
    if (!block.ends_file && rest.size() < kLargestRecord) break;
    // No more bytes will come. What is never closed may still spoil only its first lines.
    end = layout.find_end(rest, /*is_all=*/true);
    if (block.ends_file || end < rest.size() - 1) take_record(layout, rest, end, block);
    break;
  }
  block.ends_file = block.ends_file && rest.empty();
}

void read_up_to(std::size_t size, std::ifstream& file, const std::string& path, Block& block) {
  const std::size_t filled = block.bytes.size();
  if (const auto error = error_from([&] { block.bytes.reserve(size); })) {
    fail(path,
         fmt::format("{} for the record at line {}", error->what(), block.positions[0].lines + 1));
  }
  block.bytes.resize(size);
  file.read(block.bytes.data() + filled, static_cast<std::streamsize>(size - filled));
  if (file.bad()) fail_with_errno(path);
  block.bytes.resize(filled + static_cast<std::size_t>(file.gcount()));
  block.ends_file = file.eof();
}

void check_is_text(const std::string& path, const Block& first) {
  const std::string_view kind = foreign_kind_of(std::string_view(first.bytes));
  if (!kind.empty()) fail(path, fmt::format("it is {}; save it as plain text in UTF-8", kind));
}

void drop_header(const FileScan& scan, const std::string& path, Block& first) {
  std::size_t count = 0;
  const auto error =
      error_from([&] { count = scan.layout.count_header(first.records, quote_path(path)); });
  if (error) fail(path, error->what());
  first.records.erase(first.records.begin(), first.records.begin() + count);
  first.positions.erase(first.positions.begin(), first.positions.begin() + count);
}

}  // namespace

std::shared_ptr<const Origins> Block::origins(std::size_t first,
                                              std::span<const RowIndex> after) const {
  const auto origins = std::make_shared<Origins>(split_names);
  origins->rows.reserve(after.size());
  for (const RowIndex record : after) {
    origins->rows.push_back(
        {.offset = static_cast<std::int64_t>(positions[first + record].lines + 1)});
  }
  return origins;
}

std::vector<std::string> FileScan::list(const std::string& root) const {
  std::vector<std::string> names;
  list_below(*this, root, "", names);
  std::ranges::sort(names);
  return names;
}

Block FileScan::read(const std::string& root, const std::string& name, Position from) const {
  const std::string full_path = path_of(root, name);
  std::ifstream file(full_path, std::ios::binary);
  Status status{};
  if (!file || ::stat(full_path.c_str(), &status) != 0) fail_with_errno(full_path);
  const int before =
      from.offset == 0 ? '\n' : file.seekg(static_cast<std::streamoff>(from.offset - 1)).get();
  if (before != '\n' && before != '\r') {
    fail(full_path,
         fmt::format("it has changed before line {}, where the job had come to", from.lines + 1));
  }

  Block block{.positions = {from}};
  for (std::size_t size = kBlockSize;
       block.positions.back().offset == from.offset && !block.ends_file; size *= 2) {
    if (size > kLargestRecord) {
      fail(full_path,
           fmt::format(
               "the record at line {} has more than 256 MiB; give each row a line of its own",
               from.lines + 1));
    }
    // One byte more than is left finds the end, unless the file has grown.
    const std::uint64_t left = status.st_size - from.offset;
    read_up_to(block.bytes.size() <= left && left < size ? left + 1 : size, file, full_path, block);
    if (from.offset == 0 && layout.is_utf8) check_is_text(full_path, block);
    cut_records(layout, block);
  }
  if (from.offset == 0 && layout.count_header) drop_header(*this, full_path, block);

  block.split_names =
      std::make_shared<const std::vector<std::string>>(1, "file " + quote_path(full_path));
  for (const ScanColumn& column : columns) {
    using enum ScanColumn::Kind;
    block.constants.push_back(column.kind == kRecord ? nullptr
                              : column.kind == kPartition
                                  ? share(partitioning.value_in(name, column.index))
                                  : share(metadata_of(column.metadata_key, full_path, status)));
  }
  return block;
}

std::vector<BatchPtr> FileScan::read_all() const {
  const std::string root = absolute_path(path);
  const std::unique_ptr<Decoder> decoder = make_decoder();
  std::vector<BatchPtr> batches;
  std::size_t skipped = 0;
  for (const std::string& name : list(root)) {
    for (Block block{.positions = {Position()}}; !block.ends_file;) {
      block = read(root, name, block.positions.back());
      DecodedRows decoded = decoder->decode(block.records);
      skipped += decoded.rejections.size() + decoded.ignored_messages;
      RowBatch rows = rows_of(block, 0, std::move(decoded));
      if (rows.size() > 0) batches.push_back(std::make_shared<const RowBatch>(std::move(rows)));
    }
  }
  if (skipped > 0) {
    log::warn(fmt::format("Skipped {} in {}", count_of(skipped, "bad record"), quote_path(root)));
  }
  return batches;
}

RowBatch FileScan::rows_of(const Block& block, std::size_t first, DecodedRows decoded) const {
  if (bad_rows == BadRowPolicy::kFail && !decoded.rejections.empty()) {
    const Rejection& rejection = decoded.rejections.front();
    throw PermanentError(
        fmt::format("cannot read the record at {}, line {}: {}. To pass over such records, set "
                    "'scan.errors.policy' to 'skip'",
                    block.split_names->front(),
                    block.positions[first + rejection.message].lines + 1, rejection.cause));
  }
  const std::vector<RowIndex> repeats(decoded.message_of_row.size());
  std::vector<ColumnPtr> values;
  values.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    values.push_back(share(block.constants[i] ? block.constants[i]->take(repeats)
                                              : std::move(decoded.columns[columns[i].index])));
  }
  return {repeats.size(), std::move(values),
          decoded.kinds.empty()
              ? nullptr
              : std::make_shared<const std::vector<RowKind>>(std::move(decoded.kinds)),
          block.origins(first, decoded.message_of_row)};
}

}  // namespace weir::files
