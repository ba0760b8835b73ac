#include "connectors/formats/avro/row_reader.h"

#include <stdexcept>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "connectors/formats/avro/scalars.h"
#include "runtime/data/decimal.h"
#include "runtime/data/temporal.h"

namespace weir::avro {
namespace {

using Path = json::ValuePath;

/// Valid Avro that the table cannot take.
struct Unfit : std::runtime_error {
  using runtime_error::runtime_error;
};

[[noreturn]] void refuse(const Path& path, std::string_view cause) {
  throw Unfit(path.complain(cause));
}

[[noreturn]] void refuse_range(const Path& path, const ReadStep& step, std::int64_t number) {
  const bool is_counted = !step.to.is_numeric();
  refuse(path, fmt::format("{}{} is out of range for {}", number,
                           is_counted ? " as Avro's " + step.from->to_string() : "",
                           step.to.to_string()));
}

struct ColumnOut {
  void null() const { column.append_null(); }
  void number(auto value) const { column.append(value); }
  void bytes(std::string_view value) const { column.append_bytes(value); }

  Column& column;
};

struct ItemOut {
  void null() const { append_item({}, nested); }
  void number(auto value) const { bytes({reinterpret_cast<const char*>(&value), sizeof value}); }
  void bytes(std::string_view value) const { append_item(value, nested); }

  ByteBuffer& nested;
};

std::int64_t read_integer(BinaryReader& in, const Type& type) {
  return type.kind == Kind::kInt ? in.read_int() : in.read_long();
}

std::string_view read_bytes(BinaryReader& in, const Type& type) {
  return type.kind == Kind::kFixed ? in.read_fixed(type.size) : in.read_bytes();
}

std::string_view checked_text(std::string_view text, const Path& path) {
  if (const std::optional<std::size_t> bad = find_invalid_utf8(text)) {
    refuse(path, fmt::format("invalid UTF-8 at byte {} of the text", *bad));
  }
  return text;
}

bool is_in_range(std::int64_t value, TypeId type) {
  if (type == TypeId::kTinyInt) return std::in_range<std::int8_t>(value);
  if (type == TypeId::kSmallInt) return std::in_range<std::int16_t>(value);
  return type == TypeId::kBigInt || std::in_range<std::int32_t>(value);
}

/// For kInteger, kDate and kTime.
std::int64_t read_int64(BinaryReader& in, const ReadStep& step, const Path& path) {
  const std::int64_t number = read_integer(in, *step.from);
  if (step.conversion != Conversion::kTime) {
    const bool is_date = step.conversion == Conversion::kDate;
    if (is_date ? date_in_range(number) : is_in_range(number, step.to.id)) return number;
  } else {
    const Int128 nanos = number * power_of_ten(kMaxFractionDigits - fraction_digits(*step.from));
    if (nanos >= 0 && nanos < kNanosPerDay) {
      return static_cast<std::int64_t>(truncate_fraction(nanos, step.to.precision));
    }
  }
  refuse_range(path, step, number);
}

Int128 read_timestamp(BinaryReader& in, const ReadStep& step, const Path& path) {
  const std::int64_t number = in.read_long();
  const Int128 nanos = number * power_of_ten(kMaxFractionDigits - fraction_digits(*step.from));
  if (!timestamp_in_range(nanos)) refuse_range(path, step, number);
  return nanos;
}

Int128 read_timestamp_text(BinaryReader& in, const Path& path) {
  const std::string_view text = in.read_bytes();
  const std::optional<ParsedTimestamp> parsed = parse_timestamp(text);
  if (parsed && timestamp_in_range(parsed->utc())) return parsed->utc();
  refuse(path, quote(text) + " is not a timestamp");
}

Int128 read_decimal(BinaryReader& in, const ReadStep& step, const Path& path) {
  constexpr int kDigits = DataType::kMaxDecimalPrecision;
  std::optional<Int128> digits;
  std::int64_t scale = 0;
  if (step.conversion == Conversion::kIntegerToDecimal) {
    digits = read_integer(in, *step.from);
  } else if (step.conversion == Conversion::kDecimal) {
    digits = read_unscaled(read_bytes(in, *step.from));
    scale = step.from->scale;
  } else {
    BinaryReader parts(in.read_bytes());
    digits = read_unscaled(parts.read_bytes());
    scale = parts.read_int();
  }
  if (digits && (!fits_precision(*digits, kDigits) || scale > kDigits || scale < -kDigits)) {
    digits.reset();
  }
  if (digits && scale < 0) digits = rescale_decimal(*digits, 0, kDigits, -std::exchange(scale, 0));
  if (!digits) refuse(path, "the decimal has no digits, or more than 38");
  if (const auto value = rescale_decimal(*digits, scale, step.to.precision, step.to.scale)) {
    return *value;
  }
  char text[kMaxDecimalText];
  refuse(path, fmt::format("{} is out of range for {}",
                           std::string_view(text, write_decimal_plain(text, *digits, scale)),
                           step.to.to_string()));
}

}  // namespace

std::optional<std::string> RowReader::read(const ReadPlan& plan, std::string_view message,
                                           std::size_t start, std::span<Column> columns) {
  if (message.size() > kMaxMessageBytes) {
    return fmt::format("the message has more than {} MiB", kMaxMessageBytes >> 20);
  }
  in_ = BinaryReader(message.substr(start));
  field_ = nullptr;
  empty_items_ = 0;
  try {
    read_row(plan.root(), columns);
  } catch (const Unfit& error) {
    return error.what();
  } catch (const Malformed& error) {
    return fmt::format("invalid Avro at byte {}{}: {}", error.place() - message.data(),
                       field_ != nullptr ? ", in field " + quote(*field_) : "", error.what());
  }
  if (in_.remaining() == 0) return std::nullopt;
  return fmt::format("invalid Avro at byte {}: the schema ends here, but the message has {} more",
                     in_.position() - message.data(), count_of(in_.remaining(), "byte"));
}

void RowReader::read_row(const ReadStep& step, std::span<Column> columns) {
  if (step.conversion == Conversion::kUnion) {
    return read_row(*step.parts[in_.read_index(step.parts.size(), "branch")], columns);
  }
  if (step.conversion == Conversion::kMismatch) throw Unfit(step.mismatch());
  for (const ReadMember& member : step.members) {
    field_ = &member.name;
    if (member.step == nullptr) {
      skip(*member.written, 1);
    } else {
      read_member(member, {.name = member.name}, ColumnOut{columns[member.slot]});
    }
  }
}

template <typename Out>
void RowReader::read_member(const ReadMember& member, const Path& path, Out out) {
  if (member.written != nullptr) return read_value(*member.step, path, out);
  const BinaryReader message = std::exchange(in_, BinaryReader(member.default_value));
  try {
    read_value(*member.step, path, out);
  } catch (const Malformed& error) {
    refuse(path, fmt::format("its default is invalid: {}", error.what()));
  }
  in_ = message;
}

template <typename Out>
void RowReader::read_value(const ReadStep& given, const Path& path, Out out) {
  const ReadStep& step = given.conversion == Conversion::kUnion
                             ? *given.parts[in_.read_index(given.parts.size(), "branch")]
                             : given;
  switch (step.conversion) {
    case Conversion::kNull:
      if (!step.to.nullable) refuse(path, "the value is null, but its type is NOT NULL");
      return out.null();
    case Conversion::kBoolean:
      return out.number(static_cast<std::uint8_t>(in_.read_boolean()));
    case Conversion::kInteger:
    case Conversion::kDate:
    case Conversion::kTime:
      return out.number(read_int64(in_, step, path));
    case Conversion::kFloat:
      return out.number(double{in_.read_float()});
    case Conversion::kDouble:
      return out.number(in_.read_double());
    case Conversion::kIntegerToReal: {
      const std::int64_t number = read_integer(in_, *step.from);
      return out.number(step.to.id == TypeId::kFloat ? double{static_cast<float>(number)}
                                                     : static_cast<double>(number));
    }
    case Conversion::kText:
      return out.bytes(checked_text(in_.read_bytes(), path));
    case Conversion::kBytes:
      return out.bytes(read_bytes(in_, *step.from));
    case Conversion::kSymbol:
      return out.bytes(step.from->symbols[in_.read_index(step.from->symbols.size(), "symbol")]);
    case Conversion::kUuid:
      return out.bytes(uuid_to_text(read_bytes(in_, *step.from)));
    case Conversion::kDecimal:
    case Conversion::kBigDecimal:
    case Conversion::kIntegerToDecimal:
      return out.number(read_decimal(in_, step, path));
    case Conversion::kTimestamp:
      return out.number(read_timestamp(in_, step, path));
    case Conversion::kTextToTimestamp:
      return out.number(read_timestamp_text(in_, path));
    case Conversion::kArray:
    case Conversion::kMap:
    case Conversion::kRow:
      if constexpr (std::is_same_v<Out, ColumnOut>) {
        value_start_ = out.column.byte_size();
        read_nested(step, path, out.column.unfinished_bytes());
        return out.column.finish_bytes();
      } else {
        const std::size_t start = begin_item(out.nested);
        read_nested(step, path, out.nested);
        return finish_item(out.nested, start);
      }
    case Conversion::kUnion:
    case Conversion::kMismatch:
      refuse(path, step.mismatch());
  }
}

void RowReader::read_nested(const ReadStep& step, const Path& path, ByteBuffer& out) {
  if (step.conversion == Conversion::kArray) return read_array(step, path, out);
  step.conversion == Conversion::kMap ? read_map(step, path, out) : read_record(step, path, out);
}

void RowReader::read_array(const ReadStep& step, const Path& path, ByteBuffer& out) {
  Path element = path.element(0);
  while (std::uint64_t count = next_block(*step.from->parts.front())) {
    for (; count > 0; --count) {
      ++element.position;
      read_value(*step.parts.front(), element, ItemOut{out});
      check_size(out, path);
    }
  }
}

void RowReader::read_map(const ReadStep& step, const Path& path, ByteBuffer& out) {
  const std::size_t start = out.size();
  while (std::uint64_t count = in_.read_block_count()) {
    for (; count > 0; --count) {
      const std::string_view key = checked_text(in_.read_bytes(), path);
      append_item(key, out);
      read_value(*step.parts.front(), path.entry(key), ItemOut{out});
      check_size(out, path);
    }
  }
  items_.clear();
  read_items(out.view().substr(start), items_);
  const std::size_t count = items_.size();
  merge_repeated_keys(step.to.child(0), items_);
  if (items_.size() < count) rewrite(out, start);
}

void RowReader::read_record(const ReadStep& step, const Path& path, ByteBuffer& out) {
  const std::size_t start = out.size();
  for (const ReadMember& member : step.members) {
    if (member.step == nullptr) {
      skip(*member.written, 1);
    } else {
      read_member(member, path.field(member.name), ItemOut{out});
    }
  }
  if (step.is_in_order) return;
  items_.resize(step.to.children->size());
  ItemReader arrived(out.view().substr(start));
  for (const ReadMember& member : step.members) {
    if (member.step != nullptr) items_[member.slot] = arrived.next();
  }
  rewrite(out, start);
}

void RowReader::rewrite(ByteBuffer& out, std::size_t start) {
  rewritten_.clear();
  for (const Item item : items_) append_item(item, rewritten_);
  out.truncate(start);
  out.append(rewritten_.view());
}

void RowReader::check_size(const ByteBuffer& out, const Path& path) const {
  // One byte can stand for a long symbol, or for a ROW of many fields.
  if (out.size() - value_start_ > kMaxMessageBytes) {
    refuse(path, fmt::format("the column's value takes more than {} MiB", kMaxMessageBytes >> 20));
  }
}

void RowReader::skip(const Type& type, int depth) {
  if (type.is_empty) return;
  if (depth > kMaxNesting && type.kind >= Kind::kArray && type.kind != Kind::kUnion) {
    throw Malformed(in_.position(), fmt::format("values nest more than {} deep", kMaxNesting));
  }
  switch (type.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      in_.read_boolean();
      break;
    case Kind::kInt:
    case Kind::kLong:
      read_integer(in_, type);
      break;
    case Kind::kFloat:
    case Kind::kDouble:
      in_.read_fixed(type.kind == Kind::kFloat ? sizeof(float) : sizeof(double));
      break;
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      read_bytes(in_, type);
      break;
    case Kind::kEnum:
      in_.read_index(type.symbols.size(), "symbol");
      break;
    case Kind::kArray:
      while (std::uint64_t count = next_block(*type.parts.front())) {
        for (; count > 0; --count) skip(*type.parts.front(), depth + 1);
      }
      break;
    case Kind::kMap:
      while (std::uint64_t count = in_.read_block_count()) {
        for (; count > 0; --count) {
          in_.read_bytes();
          skip(*type.parts.front(), depth + 1);
        }
      }
      break;
    case Kind::kRecord:
      for (const RecordField& field : type.fields) skip(*field.type, depth + 1);
      break;
    case Kind::kUnion:
      skip(*type.parts[in_.read_index(type.parts.size(), "branch")], depth);
      break;
  }
}

std::uint64_t RowReader::next_block(const Type& item) {
  const char* const start = in_.position();
  const std::uint64_t count = in_.read_block_count();
  // Any other item takes a byte, so the message's end stops a count that is too large.
  if (item.is_empty) {
    if (count > kMaxEmptyItems - empty_items_) {
      throw Malformed(start, fmt::format("arrays hold more than {} items that take no bytes",
                                         with_commas(kMaxEmptyItems)));
    }
    empty_items_ += count;
  }
  return count;
}

}  // namespace weir::avro
