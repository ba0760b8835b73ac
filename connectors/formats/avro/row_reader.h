#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/read_plan.h"
#include "connectors/formats/json/value_path.h"
#include "runtime/data/column.h"
#include "runtime/data/items.h"

namespace weir::avro {

/// Of a message, and of one nested value once it is read.
inline constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;
/// How deep records, arrays and maps may nest in a field that is skipped.
inline constexpr int kMaxNesting = 1000;
/// How many items that take no bytes, such as nulls, the arrays of a message may hold.
inline constexpr std::uint64_t kMaxEmptyItems = 1'000'000;

/// Reads messages into columns by a plan. One instance serves one thread.
class RowReader {
 public:
  /// Appends a row to the plan's wanted columns. The value starts at `start`, and must end with
  /// the message. If that is bad, returns the cause and may leave part of a row behind.
  std::optional<std::string> read(const ReadPlan& plan, std::string_view message, std::size_t start,
                                  std::span<Column> columns);

 private:
  using Path = json::ValuePath;

  void read_row(const ReadStep& step, std::span<Column> columns);
  /// `Out` takes one value: a column's next row, or a nested value's next item.
  template <typename Out>
  void read_member(const ReadMember& member, const Path& path, Out out);
  template <typename Out>
  void read_value(const ReadStep& given, const Path& path, Out out);
  void read_nested(const ReadStep& step, const Path& path, ByteBuffer& out);
  void read_array(const ReadStep& step, const Path& path, ByteBuffer& out);
  void read_map(const ReadStep& step, const Path& path, ByteBuffer& out);
  void read_record(const ReadStep& step, const Path& path, ByteBuffer& out);
  /// Replaces what `out` holds from `start` on with `items_`, which may point into it.
  void rewrite(ByteBuffer& out, std::size_t start);
  void check_size(const ByteBuffer& out, const Path& path) const;

  void skip(const Type& type, int depth);
  /// The count of an array's next block, checked against the limits.
  std::uint64_t next_block(const Type& item);

  BinaryReader in_;
  /// The column or the record's field that is being read, for errors.
  const std::string* field_ = nullptr;
  std::uint64_t empty_items_ = 0;
  /// Where the nested value of the current column starts in its buffer.
  std::size_t value_start_ = 0;
  Items items_;
  ByteBuffer rewritten_;
};

}  // namespace weir::avro
