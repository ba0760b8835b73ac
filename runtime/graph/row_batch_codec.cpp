// A batch is, with 32-bit counts and lengths:
//
//   rows, columns
//   each column   its Storage; a flag, and if that is set a null flag for each row; the values, of
//                 which those of kBytes come after all their lengths
//   kinds         a flag, and if that is set a byte for each row
//   origins       a flag, and if that is set runs of one split: its name, a count, the offsets;
//                 then a flag, and if that is set the records: a count, a column, each row's index

#include "runtime/graph/row_batch_codec.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/data/byte_reader.h"
#include "runtime/data/row_batch.h"

namespace weir {
namespace {

/// About what the objects of a batch, or of a column, take when they are empty.
constexpr std::size_t kObjectBytes = 128;

/// Calls `use` with a value of the type that a column other than kBytes holds.
template <typename Use>
void with_value_type(Storage storage, Use use) {
  switch (storage) {
    case Storage::kBool:
      return use(std::uint8_t{});
    case Storage::kInt64:
      return use(std::int64_t{});
    case Storage::kDouble:
      return use(double{});
    case Storage::kInt128:
      return use(Int128{});
    case Storage::kBytes:
      std::unreachable();
  }
}

void append_count(std::size_t count, ByteBuffer& out) {
  out.append_raw(static_cast<std::uint32_t>(count));
}

/// Appends `value_of(i)` for each i below `count`.
template <typename ValueOf>
void append_each(std::size_t count, ByteBuffer& out, ValueOf value_of) {
  char* next = out.spare(count * sizeof value_of(0));
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = value_of(i);
    std::memcpy(next, &value, sizeof value);
    next += sizeof value;
  }
  out.commit(next);
}

template <typename Number>
Number number_at(std::string_view numbers, std::size_t index) {
  Number value;
  std::memcpy(&value, numbers.data() + index * sizeof value, sizeof value);
  return value;
}

bool has_origins(const RowBatch& rows) {
  return rows.origins() && rows.origins()->rows.size() == rows.size();
}

bool has_records(const RowBatch* rows) { return rows->origins() && rows->origins()->records; }

/// Calls `use` with the name and the rows of each run of one split.
template <typename Use>
void for_each_run(const Origins& origins, Use use) {
  const std::span<const Origin> rows = origins.rows;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (end < rows.size() && rows[end].split == rows[begin].split) ++end;
    use((*origins.split_names)[rows[begin].split], rows.subspan(begin, end - begin));
  }
}

void encode_column(const Column& column, ByteBuffer& out) {
  out.append_raw(column.storage());
  out.append_raw(column.may_have_nulls());
  if (column.may_have_nulls()) {
    append_each(column.size(), out, [&](std::size_t row) { return column.is_null(row); });
  }
  if (column.size() == 0) return;
  if (column.storage() == Storage::kBytes) {
    append_each(column.size(), out, [&](std::size_t row) {
      return static_cast<std::uint32_t>(column.bytes(row).size());
    });
    const std::string_view last = column.bytes(column.size() - 1);
    out.append({column.bytes(0).data(), last.data() + last.size()});
    return;
  }
  with_value_type(column.storage(), [&]<typename T>(T /*type*/) {
    const std::span<const T> values = column.values<T>();
    out.append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  });
}

Column decode_values(ByteReader& in, Storage storage, std::size_t rows) {
  Column column(storage);
  if (storage == Storage::kBytes) {
    const std::string_view lengths = in.bytes(rows * sizeof(std::uint32_t));
    std::size_t total = 0;
    for (std::size_t row = 0; row < rows; ++row) total += number_at<std::uint32_t>(lengths, row);
    const char* next = in.bytes(total).data();
    column.reserve(rows, total);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto length = number_at<std::uint32_t>(lengths, row);
      column.append_bytes({next, length});
      next += length;
    }
  } else if (rows > 0) {
    with_value_type(storage, [&]<typename T>(T /*type*/) {
      const std::string_view values = in.bytes(rows * sizeof(T));
      column = Column(storage, rows);
      std::memcpy(column.mutable_values<T>().data(), values.data(), values.size());
    });
  }
  return column;
}

Column decode_column(ByteReader& in, std::size_t rows) {
  const auto storage = in.number<Storage>();
  in.require(storage <= Storage::kBytes, "a column has an unknown layout");
  const std::string_view nulls = in.bytes(in.flag() ? rows : 0);
  Column column = decode_values(in, storage, rows);
  ByteReader flags(nulls, "a batch of rows");
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    if (flags.flag()) column.set_null(row);
  }
  return column;
}

std::shared_ptr<const std::vector<RowKind>> decode_kinds(ByteReader& in, std::size_t rows) {
  const std::string_view bytes = in.bytes(rows);
  auto kinds = std::make_shared<std::vector<RowKind>>(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    (*kinds)[row] = number_at<RowKind>(bytes, row);
    in.require((*kinds)[row] <= RowKind::kDelete, "a row has an unknown kind");
  }
  return kinds;
}

void encode_records(const Origins& origins, ByteBuffer& out) {
  append_count(origins.records->size(), out);
  encode_column(*origins.records, out);
  append_each(origins.rows.size(), out,
              [&](std::size_t row) { return origins.record_of_row[row]; });
}

void decode_records(ByteReader& in, Origins& origins) {
  const std::size_t count = in.number<std::uint32_t>();
  origins.records = share(decode_column(in, count));
  in.require(origins.records->storage() == Storage::kBytes, "its records are not bytes");
  for (std::size_t row = 0; row < origins.rows.size(); ++row) {
    origins.record_of_row.push_back(in.number<RowIndex>());
    in.require(origins.record_of_row.back() < count, "a row's record is missing");
  }
}

std::shared_ptr<const Origins> decode_origins(ByteReader& in, std::size_t rows) {
  const auto names = std::make_shared<std::vector<std::string>>();
  auto origins = std::make_shared<Origins>(names);
  origins->rows.reserve(std::min(rows, in.rest().size()));
  while (origins->rows.size() < rows) {
    const auto split = static_cast<std::uint32_t>(names->size());
    names->emplace_back(in.sized_bytes());
    const std::size_t count = in.number<std::uint32_t>();
    in.require(count > 0 && count <= rows - origins->rows.size(),
               "its origins do not fit its rows");
    const std::string_view offsets = in.bytes(count * sizeof(std::int64_t));
    for (std::size_t i = 0; i < count; ++i) {
      origins->rows.push_back({split, number_at<std::int64_t>(offsets, i)});
    }
  }
  if (in.flag()) decode_records(in, *origins);
  return origins;
}

using Parts = std::vector<const RowBatch*>;

Column join_column(const Parts& parts, std::size_t index, std::size_t rows) {
  Column joined(parts.front()->column(index).storage());
  std::size_t bytes = 0;
  for (const RowBatch* part : parts) bytes += part->column(index).byte_size();
  joined.reserve(rows, bytes);
  for (const RowBatch* part : parts) {
    const Column& column = part->column(index);
    for (std::size_t row = 0; row < column.size(); ++row) joined.append_from(column, row);
  }
  return joined;
}

std::shared_ptr<const std::vector<RowKind>> join_kinds(const Parts& parts) {
  if (std::ranges::all_of(parts, [](const RowBatch* part) { return !part->kinds(); })) return {};
  auto kinds = std::make_shared<std::vector<RowKind>>();
  for (const RowBatch* part : parts) {
    for (std::size_t row = 0; row < part->size(); ++row) kinds->push_back(part->kind(row));
  }
  return kinds;
}

void join_records(const Parts& parts, Origins& joined) {
  Column records(Storage::kBytes);
  for (const RowBatch* part : parts) {
    const Origins& origins = *part->origins();
    const auto first = static_cast<RowIndex>(records.size());
    for (const RowIndex record : origins.record_of_row)
      joined.record_of_row.push_back(first + record);
    for (std::size_t i = 0; i < origins.records->size(); ++i)
      records.append_from(*origins.records, i);
  }
  joined.records = share(std::move(records));
}

std::shared_ptr<const Origins> join_origins(const Parts& parts, std::size_t rows) {
  if (!std::ranges::all_of(parts, [](const RowBatch* part) { return has_origins(*part); })) {
    return {};
  }
  const auto names = std::make_shared<std::vector<std::string>>();
  auto origins = std::make_shared<Origins>(names);
  origins->rows.reserve(rows);
  for (const RowBatch* part : parts) {
    for_each_run(*part->origins(), [&](const std::string& name, std::span<const Origin> run) {
      if (names->empty() || names->back() != name) names->push_back(name);
      const auto split = static_cast<std::uint32_t>(names->size() - 1);
      for (const Origin& origin : run) origins->rows.push_back({split, origin.offset});
    });
  }
  if (!parts.empty() && std::ranges::all_of(parts, has_records)) join_records(parts, *origins);
  return origins;
}

class RowBatchCodec final : public BatchCodec {
 public:
  BatchPtr take(const Batch& batch, std::span<const std::uint32_t> records) const override {
    return std::make_shared<const RowBatch>(as_rows(batch).take(records));
  }

  BatchPtr concatenate(std::span<const BatchPtr> batches) const override {
    const auto same_layout = [](const ColumnPtr& left, const ColumnPtr& right) {
      return left->storage() == right->storage();
    };
    Parts parts;
    std::size_t rows = 0;
    for (const BatchPtr& batch : batches) {
      parts.push_back(&as_rows(*batch));
      rows += batch->size();
      if (!std::ranges::equal(parts.back()->columns(), parts.front()->columns(), same_layout)) {
        throw PermanentError("two batches of rows on one edge have different columns");
      }
    }
    std::vector<ColumnPtr> columns(parts.empty() ? 0 : parts.front()->columns().size());
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i] = share(join_column(parts, i, rows));
    return std::make_shared<const RowBatch>(rows, std::move(columns), join_kinds(parts),
                                            join_origins(parts, rows));
  }

  std::size_t footprint(const Batch& batch) const override {
    const RowBatch& rows = as_rows(batch);
    std::size_t bytes = kObjectBytes;
    std::size_t bytes_per_row = (rows.kinds() ? 1 : 0) + (rows.origins() ? sizeof(Origin) : 0);
    for (const ColumnPtr& column : rows.columns()) {
      bytes += kObjectBytes + column->byte_size();
      if (column->storage() == Storage::kBytes) bytes_per_row += sizeof(std::size_t);
      if (column->may_have_nulls()) ++bytes_per_row;
    }
    if (has_records(&rows)) {
      bytes += kObjectBytes + rows.origins()->records->byte_size();
      bytes_per_row += sizeof(RowIndex) + sizeof(std::size_t);
    }
    return bytes + bytes_per_row * rows.size();
  }

  void encode(const Batch& batch, ByteBuffer& out) const override {
    const RowBatch& rows = as_rows(batch);
    append_count(rows.size(), out);
    append_count(rows.columns().size(), out);
    for (const ColumnPtr& column : rows.columns()) encode_column(*column, out);
    out.append_raw(rows.kinds() != nullptr);
    if (rows.kinds())
      append_each(rows.size(), out, [&](std::size_t row) { return rows.kind(row); });
    out.append_raw(has_origins(rows));
    if (!has_origins(rows)) return;
    for_each_run(*rows.origins(), [&](const std::string& name, std::span<const Origin> run) {
      append_count(name.size(), out);
      out.append(name);
      append_count(run.size(), out);
      append_each(run.size(), out, [&](std::size_t i) { return run[i].offset; });
    });
    out.append_raw(has_records(&rows));
    if (has_records(&rows)) encode_records(*rows.origins(), out);
  }

  BatchPtr decode(std::string_view bytes) const override {
    ByteReader in(bytes, "a batch of rows");
    const std::size_t rows = in.number<std::uint32_t>();
    std::vector<ColumnPtr> columns;
    for (auto left = in.number<std::uint32_t>(); left > 0; --left) {
      columns.push_back(share(decode_column(in, rows)));
    }
    auto kinds = in.flag() ? decode_kinds(in, rows) : nullptr;
    auto origins = in.flag() ? decode_origins(in, rows) : nullptr;
    in.require(in.rest().empty(), "bytes follow its end");
    return std::make_shared<const RowBatch>(rows, std::move(columns), std::move(kinds),
                                            std::move(origins));
  }
};

}  // namespace

std::shared_ptr<const BatchCodec> row_batch_codec() {
  static const auto codec = std::make_shared<const RowBatchCodec>();
  return codec;
}

}  // namespace weir
