#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/filesystem/partitions.h"
#include "runtime/data/row_batch.h"
#include "runtime/table/bad_rows.h"
#include "runtime/table/text_format.h"

/// From the files of a table to its rows. A file is known by its name below the table's root; the
/// empty name is the root itself.
namespace weir::files {

/// The keys of a file's metadata.
inline constexpr std::string_view kPathKey = "file.path";
inline constexpr std::string_view kNameKey = "file.name";
inline constexpr std::string_view kSizeKey = "file.size";
inline constexpr std::string_view kModificationTimeKey = "file.modification-time";

/// Where the values of a column come from.
struct ScanColumn {
  enum class Kind : std::uint8_t { kRecord, kPartition, kMetadata };

  Kind kind = Kind::kRecord;
  /// Among the columns that the decoder gives, or among the partition keys.
  std::size_t index = 0;
  std::string metadata_key;
};

/// The start of a record, or the end of the file.
struct Position {
  std::uint64_t offset = 0;
  /// How many lines come before it.
  std::uint64_t lines = 0;
};

/// Whole records that follow each other in a file.
struct Block {
  /// A vector, since the views must survive a move.
  std::vector<char> bytes;
  /// Without their line breaks.
  std::vector<std::string_view> records;
  /// Where each record starts, and lastly where the next block does.
  std::vector<Position> positions;
  bool ends_file = false;
  /// One row for each column that is the same throughout the file; null for the others.
  std::vector<ColumnPtr> constants;
  /// As in Origins.
  std::shared_ptr<const std::vector<std::string>> split_names;

  std::shared_ptr<const Origins> origins(std::size_t first, std::span<const RowIndex> after) const;
};

struct FileScan {
  /// As the table gives it, so perhaps relative.
  std::string path;
  /// Chooses files by their absolute paths. Empty for all of them.
  std::function<bool(const std::string&)> is_wanted;
  Partitioning partitioning;
  std::vector<ScanColumn> columns;
  DecoderFactory make_decoder;
  TextLayout layout;
  BadRowPolicy bad_rows = BadRowPolicy::kFail;

  /// These three block. The names are sorted, and hidden files are left out.
  std::vector<std::string> list(const std::string& root) const;
  Block read(const std::string& root, const std::string& name, Position from) const;
  std::vector<BatchPtr> read_all() const;

  /// The rows that were decoded from the block's records, beginning at `first`. Throws for a
  /// rejected one if that is the policy.
  RowBatch rows_of(const Block& block, std::size_t first, DecodedRows decoded) const;
};

}  // namespace weir::files
