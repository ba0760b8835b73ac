#include "connectors/formats/avro/encoder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/avro/binary.h"
#include "connectors/formats/avro/scalars.h"
#include "connectors/formats/json/value_path.h"
#include "runtime/data/decimal.h"
#include "runtime/data/items.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/temporal.h"

namespace weir::avro {
namespace {

using Path = json::ValuePath;

/// Rounds towards the past.
Int128 to_unit(Int128 nanos, const Type& type) {
  const auto unit =
      static_cast<std::int64_t>(power_of_ten(kMaxFractionDigits - fraction_digits(type)));
  const Int128 count = fits_int64(nanos) ? static_cast<std::int64_t>(nanos) / unit : nanos / unit;
  return count * unit > nanos ? count - 1 : count;
}

class AvroEncoder final : public Encoder {
 public:
  AvroEncoder(std::shared_ptr<const WritePlan> plan, std::optional<registry::SchemaId> id)
      : plan_(std::move(plan)), id_(id) {}

  Column encode(std::span<const ColumnPtr> columns, std::size_t rows) override {
    Column messages(Storage::kBytes);
    std::size_t bytes = 0;
    for (const ColumnPtr& column : columns) bytes += column->byte_size();
    messages.reserve(rows, bytes);
    out_ = &messages.unfinished_bytes();
    items_.clear();
    for (row_ = 0; row_ < rows; ++row_) {
      if (id_) registry::append_frame(*id_, *out_);
      const std::size_t start = out_->size();
      out_->append(plan_->root.branch);
      for (const WriteStep& field : plan_->root.parts) {
        append(field, field.slot ? item_at(*columns[*field.slot], row_) : Item(),
               {.name = field.name});
      }
      if (id_ && plan_->schema->root->kind == Kind::kBytes) drop_length(start);
      messages.finish_bytes();
    }
    return messages;
  }

 private:
  void append(const WriteStep& step, Item value, const Path& path) {
    if (is_null(value)) {
      if (!step.null) refuse(path, "NULL", step);
      return out_->append(*step.null);
    }
    for (const char byte : step.branch) out_->push_back(byte);
    switch (step.conversion) {
      case Conversion::kBoolean:
        return out_->push_back(value.front());
      case Conversion::kInteger:
      case Conversion::kDate:
        return append_integer(step, value_of<std::int64_t>(value), path);
      case Conversion::kTime:
        return append_integer(step, to_unit(value_of<std::int64_t>(value), *step.to), path);
      case Conversion::kTimestamp:
        return append_integer(step, to_unit(value_of<Int128>(value), *step.to), path);
      case Conversion::kFloat:
        return append_real(static_cast<float>(value_of<double>(value)), *out_);
      case Conversion::kDouble:
        return append_real(value_of<double>(value), *out_);
      case Conversion::kText:
        if (step.to->meaning == Meaning::kUuid && !uuid_from_text(value)) {
          refuse(path, quote(value), step);
        }
        return append_bytes(value, *out_);
      case Conversion::kBytes:
        if (step.to->kind != Kind::kFixed) return append_bytes(value, *out_);
        if (value.size() != step.to->size) refuse(path, count_of(value.size(), "byte"), step);
        return out_->append(value);
      case Conversion::kSymbol: {
        const auto symbol = std::ranges::find(step.to->symbols, value);
        if (symbol == step.to->symbols.end()) refuse(path, quote(value), step);
        return append_long(symbol - step.to->symbols.begin(), *out_);
      }
      case Conversion::kUuid: {
        const std::optional<std::string> bytes = uuid_from_text(value);
        if (!bytes) refuse(path, quote(value), step);
        return out_->append(*bytes);
      }
      case Conversion::kDecimal:
        return append_decimal(step, value_of<Int128>(value), path);
      default:
        return append_nested(step, value, path);
    }
  }

  void append_integer(const WriteStep& step, Int128 number, const Path& path) {
    const auto narrow = static_cast<std::int64_t>(number);
    if (narrow != number) refuse(path, "a timestamp outside the years 1677 to 2262", step);
    if (step.to->kind == Kind::kInt && !std::in_range<std::int32_t>(narrow)) {
      refuse(path, std::to_string(narrow), step);
    }
    append_long(narrow, *out_);
  }

  void append_decimal(const WriteStep& step, Int128 value, const Path& path) {
    const Type& type = *step.to;
    const std::optional<Int128> digits =
        rescale_decimal(value, step.from.scale,
                        std::min(type.precision, DataType::kMaxDecimalPrecision), type.scale);
    char room[kMaxDecimalText];
    const std::string_view bytes(room, write_unscaled(room, digits.value_or(0)));
    if (!digits || (type.kind == Kind::kFixed && bytes.size() > type.size)) {
      refuse(path, {room, write_decimal_plain(room, value, step.from.scale)}, step);
    }
    if (type.kind != Kind::kFixed) return append_bytes(bytes, *out_);
    for (std::size_t i = bytes.size(); i < type.size; ++i) out_->push_back(value < 0 ? '\xFF' : 0);
    out_->append(bytes);
  }

  void append_nested(const WriteStep& step, Item value, const Path& path) {
    const std::size_t first = items_.size();
    read_items(value, items_);
    const std::size_t count = items_.size() - first;
    if (step.conversion == Conversion::kRow) {
      for (const WriteStep& field : step.parts) {
        append(field, field.slot ? items_[first + *field.slot] : Item(), path.field(field.name));
      }
    } else if (step.conversion == Conversion::kArray) {
      if (count > 0) append_long(static_cast<std::int64_t>(count), *out_);
      for (std::size_t i = 0; i < count; ++i) {
        append(step.parts.front(), items_[first + i], path.element(i + 1));
      }
      append_long(0, *out_);
    } else {
      if (count > 0) append_long(static_cast<std::int64_t>(count / 2), *out_);
      for (std::size_t i = 0; i < count; i += 2) {
        const Item key = items_[first + i];
        if (is_null(key)) refuse(path, "a key that is NULL", step);
        append_bytes(key, *out_);
        append(step.parts.front(), items_[first + i + 1], path.entry(key));
      }
      append_long(0, *out_);
    }
    items_.resize(first);
  }

  /// Confluent's serializer leaves out the length when the whole value is bytes.
  void drop_length(std::size_t start) {
    const std::string_view bytes = BinaryReader(out_->view().substr(start)).read_bytes();
    std::memmove(out_->data() + start, bytes.data(), bytes.size());
    out_->truncate(start + bytes.size());
  }

  [[noreturn]] void refuse(const Path& path, std::string_view value, const WriteStep& step) const {
    throw RowError(
        row_, path.complain(fmt::format("Avro's {} cannot hold {}", step.to->to_string(), value)));
  }

  std::shared_ptr<const WritePlan> plan_;
  std::optional<registry::SchemaId> id_;
  /// These are for the current call.
  ByteBuffer* out_ = nullptr;
  std::size_t row_ = 0;
  /// The items of the nested values that are being written, the outermost first.
  Items items_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(std::shared_ptr<const WritePlan> plan,
                                      std::optional<registry::SchemaId> id) {
  return std::make_unique<AvroEncoder>(std::move(plan), id);
}

}  // namespace weir::avro
