#include "connectors/formats/protobuf/decoder.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "connectors/formats/common/ignored_faults.h"
#include "connectors/formats/protobuf/bad_message.h"
#include "connectors/formats/protobuf/field_index.h"
#include "runtime/data/items.h"
#include "runtime/data/temporal.h"

namespace weir::protobuf {
namespace {

using json::ValuePath;
using Entry = FieldIndex::Entry;

/// Of a map's entries, and of the parts of a merged message. Each needs memory, however small it
/// is.
constexpr std::size_t kMaxOccurrences = 4'000'000;

/// The two places where a value can go. Bytes are appended between open() and close().
struct ColumnOut {
  Column& column;

  template <typename T>
  void put(T value) {
    column.append(value);
  }
  void put_null() { column.append_null(); }
  ByteBuffer& open() { return column.unfinished_bytes(); }
  void close() { column.finish_bytes(); }
};

struct ItemOut {
  ByteBuffer& nested;
  std::size_t start = 0;

  template <typename T>
  void put(T value) {
    append_item({reinterpret_cast<const char*>(&value), sizeof value}, nested);
  }
  void put_null() { append_item({}, nested); }
  ByteBuffer& open() {
    start = begin_item(nested);
    return nested;
  }
  void close() { finish_item(nested, start); }
};

template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const ValuePath& path,
                                                   fmt::format_string<Arguments...> cause,
                                                   Arguments... arguments) {
  throw BadMessage(path.complain(fmt::vformat(cause.get(), fmt::make_format_args(arguments...))));
}

/// libprotobuf would drop the upper half of a 32-bit field's varint.
Int128 integer_of(const FieldType& field, std::uint64_t bits, const ValuePath& path) {
  const bool is_short = bits >> 32 == 0;
  const auto low_half = static_cast<std::int32_t>(bits);
  switch (field.kind) {
    case Kind::kInt64:
    case Kind::kSfixed64:
      return static_cast<std::int64_t>(bits);
    case Kind::kUint64:
    case Kind::kFixed64:
      return bits;
    case Kind::kSint64:
      return from_zigzag(bits);
    case Kind::kUint32:
    case Kind::kFixed32:
      if (is_short) return bits;
      break;
    case Kind::kSint32:
      if (is_short) return from_zigzag(bits);
      break;
    default:
      // Some writers do not extend the sign of a negative number.
      if (is_short || low_half == static_cast<std::int64_t>(bits)) return low_half;
  }
  reject(path,
         "field {} holds more than 32 bits, which is no {}: the message was written with another "
         "schema",
         field.number, std::string_view(field.type_name));
}

template <typename Out>
void put_bytes(std::string_view bytes, Out out) {
  out.open().append(bytes);
  out.close();
}

template <typename Out>
void read_scalar(const Mapping& mapping, const WireValue& value, const ValuePath& path, Out out) {
  switch (mapping.conversion) {
    case Conversion::kBoolean:
      return out.put(static_cast<std::uint8_t>(value.bits != 0));
    case Conversion::kInteger: {
      const Int128 number = integer_of(*mapping.field, value.bits, path);
      if (!mapping.range.holds(number)) {
        reject(path, "{} is out of range for {}", number, mapping.value_type.to_string());
      }
      if (mapping.value_type.id == TypeId::kDecimal) return out.put(number);
      return out.put(static_cast<std::int64_t>(number));
    }
    case Conversion::kFloat:
      return out.put(double{std::bit_cast<float>(static_cast<std::uint32_t>(value.bits))});
    case Conversion::kDouble:
      return out.put(std::bit_cast<double>(value.bits));
    case Conversion::kText:
      if (find_invalid_utf8(value.bytes)) {
        reject(path, "{} is not valid UTF-8", quote(value.bytes, 60));
      }
      return put_bytes(value.bytes, out);
    case Conversion::kEnumName: {
      const auto& names = mapping.field->enumeration->names;
      const auto found =
          names.find(static_cast<std::int32_t>(integer_of(*mapping.field, value.bits, path)));
      return put_bytes(found == names.end() ? "UNRECOGNIZED" : std::string_view(found->second),
                       out);
    }
    default:
      return put_bytes(value.bytes, out);
  }
}

WireValue value_or_default(const Entry& entry) {
  return entry.occurrences > 0 ? entry.last : entry.field->default_value();
}

Int128 timestamp_of(std::span<const Entry> parts, const ValuePath& path) {
  const Int128 seconds = integer_of(*parts[0].field, value_or_default(parts[0]).bits, path);
  const Int128 nanos = integer_of(*parts[1].field, value_or_default(parts[1]).bits, path);
  const Int128 instant = seconds * kNanosPerSecond + nanos;
  if (nanos < 0 || nanos >= kNanosPerSecond || !timestamp_in_range(instant)) {
    reject(path, "{} seconds and {} nanoseconds are out of range for a timestamp", seconds, nanos);
  }
  return instant;
}

FieldIndex index_of(const TableMapping& mapping, const std::vector<std::size_t>& wanted) {
  std::vector<const Mapping*> columns;
  columns.reserve(wanted.size());
  for (const std::size_t column : wanted) columns.push_back(&mapping.columns[column]);
  return {mapping.definition->root(), columns};
}

/// A message is indexed first, and its values are then built in the table's order. So the fields
/// may come in any order and any number of times.
class ProtobufDecoder final : public Decoder {
 public:
  ProtobufDecoder(std::shared_ptr<const TableMapping> mapping,
                  const std::vector<std::size_t>& wanted, Settings settings, SchemaLookup lookup)
      : mapping_(std::move(mapping)),
        settings_(std::move(settings)),
        frames_(*mapping_->definition, settings_, std::move(lookup)),
        root_(index_of(*mapping_, wanted)) {}

  DecodedRows decode(std::span<const std::string_view> messages) override {
    frames_.prepare(messages);
    DecodedRows rows;
    rows.message_of_row.reserve(messages.size());
    for (const Entry& entry : root_.wanted()) {
      rows.columns.emplace_back(entry.mapping->type.storage()).reserve(messages.size());
    }
    for (RowIndex message = 0; message < messages.size(); ++message) {
      if (messages[message].data() == nullptr) continue;
      std::optional<std::string> fault = try_row(messages[message], rows.columns);
      if (!fault) {
        rows.message_of_row.push_back(message);
        continue;
      }
      for (Column& column : rows.columns) column.truncate(rows.message_of_row.size());
      if (settings_.ignore_parse_errors) {
        ++rows.ignored_messages;
        ignored_.note("Protobuf", [&] { return *fault; });
      } else {
        rows.rejections.push_back({message, std::move(*fault)});
      }
    }
    return rows;
  }

 private:
  /// Returns why the message is bad, if it is.
  std::optional<std::string> try_row(std::string_view message, std::vector<Column>& columns) {
    try {
      read_row(message, columns);
      return std::nullopt;
    } catch (const WireError& error) {
      return fmt::format("invalid Protobuf at byte {}: {}", error.place() - message.data(),
                         error.what());
    } catch (const BadMessage& error) {
      return error.what();
    }
  }

  void read_row(std::string_view message, std::vector<Column>& columns) {
    if (message.size() > kMaxMessageBytes) {
      throw BadMessage(fmt::format("the message has {}, and the limit is {} MiB",
                                   count_of(message.size(), "byte"), kMaxMessageBytes >> 20));
    }
    const std::string_view body = frames_.body_of(message);
    root_.scan({&body, 1}, nullptr);
    Column* column = columns.data();
    for (Entry& entry : root_.wanted()) {
      value_start_ = column->byte_size();
      read_field(root_, entry, {.name = entry.field->name}, ColumnOut{*column++});
    }
  }

  /// A column, or a field of a ROW.
  template <typename Out>
  void read_field(const FieldIndex& index, Entry& entry, const ValuePath& path, Out out) {
    const FieldType& field = *entry.field;
    if (entry.occurrences == 0 && !settings_.read_defaults) {
      if (entry.mapping->type.nullable && (field.has_presence || field.is_repeated)) {
        return out.put_null();
      }
      if (field.has_presence) {
        reject(path, "the field is absent, but its type is NOT NULL; {} = 'true' gives its default",
               settings_.quoted(kReadDefaults));
      }
    }
    if (!field.is_repeated) return read_single(index, entry, path, out);
    ByteBuffer& items = out.open();
    if (entry.occurrences > 0) {
      field.is_map ? read_map(index, entry, path, items) : read_array(index, entry, path, items);
    }
    out.close();
  }

  /// The value of a field that is not repeated, or its default.
  template <typename Out>
  void read_single(const FieldIndex& index, Entry& entry, const ValuePath& path, Out out) {
    if (entry.inner.empty()) return read_scalar(*entry.mapping, value_or_default(entry), path, out);
    if (entry.occurrences <= 1) {
      return read_message(entry, {&entry.last.bytes, entry.occurrences}, path, out);
    }
    check_occurrences(entry, path);
    std::vector<std::string_view> parts;
    index.for_each_occurrence(entry,
                              [&](const WireField& part) { parts.push_back(part.value.bytes); });
    read_message(entry, parts, path, out);
  }

  template <typename Out>
  void read_message(Entry& entry, Parts parts, const ValuePath& path, Out out) {
    FieldIndex& index = entry.inner.front();
    index.scan(parts, &path);
    if (entry.mapping->conversion == Conversion::kTimestamp) {
      return out.put(timestamp_of(index.wanted(), path));
    }
    if (entry.mapping->conversion == Conversion::kWrapper) {
      const Entry& value = index.wanted().front();
      return read_scalar(*value.mapping, value_or_default(value), path, out);
    }
    ByteBuffer& items = out.open();
    for (Entry& child : index.wanted()) {
      read_field(index, child, path.field(child.field->name), ItemOut{items});
    }
    out.close();
  }

  void read_array(const FieldIndex& index, Entry& entry, const ValuePath& path, ByteBuffer& items) {
    const WireType wire_type = entry.field->wire_type;
    std::size_t count = 0;
    const auto add = [&](const WireValue& value) {
      if (entry.inner.empty()) {
        read_scalar(*entry.mapping, value, path.element(++count), ItemOut{items});
      } else {
        read_message(entry, {&value.bytes, 1}, path.element(++count), ItemOut{items});
      }
      check_size(items, path);
    };
    index.for_each_occurrence(entry, [&](const WireField& found) {
      if (found.type == wire_type) return add(found.value);
      for (WireReader packed(found.value.bytes); !packed.at_end();) {
        add({.bits = packed.number(wire_type)});
      }
    });
  }

  void read_map(const FieldIndex& index, Entry& entry, const ValuePath& path, ByteBuffer& items) {
    check_occurrences(entry, path);
    const std::size_t start = items.size();
    FieldIndex& pair = entry.inner.front();
    index.for_each_occurrence(entry, [&](const WireField& found) {
      pair.scan({&found.value.bytes, 1}, &path);
      for (Entry& part : pair.wanted()) {
        read_single(pair, part, path.field(part.field->name), ItemOut{items});
      }
      check_size(items, path);
    });
    if (entry.occurrences == 1) return;
    map_items_.clear();
    read_items(items.view().substr(start), map_items_);
    merge_repeated_keys(entry.mapping->type.child(0), map_items_);
    if (map_items_.size() == 2 * entry.occurrences) return;
    ByteBuffer merged;
    for (const Item item : map_items_) append_item(item, merged);
    items.truncate(start);
    items.append(merged.view());
  }

  static void check_occurrences(const Entry& entry, const ValuePath& path) {
    if (entry.occurrences <= kMaxOccurrences) return;
    reject(path, "the field occurs more than {} times", with_commas(kMaxOccurrences));
  }

  /// Two bytes of a message can stand for a whole ROW of defaults.
  void check_size(const ByteBuffer& items, const ValuePath& path) const {
    if (items.size() - value_start_ <= kMaxMessageBytes) return;
    reject(path, "the value takes more than {} MiB once it is read", kMaxMessageBytes >> 20);
  }

  const std::shared_ptr<const TableMapping> mapping_;
  const Settings settings_;
  FrameReader frames_;
  FieldIndex root_;
  IgnoredFaults ignored_;
  /// Where the value that is being built starts in its column's bytes.
  std::size_t value_start_ = 0;
  Items map_items_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(std::shared_ptr<const TableMapping> mapping,
                                      const std::vector<std::size_t>& wanted,
                                      const Settings& settings, SchemaLookup lookup) {
  return std::make_unique<ProtobufDecoder>(std::move(mapping), wanted, settings, std::move(lookup));
}

}  // namespace weir::protobuf
