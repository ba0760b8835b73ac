#include "connectors/formats/protobuf/encoder.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/value_path.h"
#include "connectors/formats/protobuf/wire.h"
#include "runtime/data/items.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/temporal.h"

namespace weir::protobuf {
namespace {

using json::ValuePath;

/// 0001-01-01, where the range of a Timestamp begins. SQL's begins a year before.
constexpr std::int64_t kEarliestSecond = -62'135'596'800;

/// The fields that are written of one message.
struct MessageLayout {
  MessageLayout(const MessageType& message, std::span<const Mapping> mappings)
      : type(&message), values(mappings.size()), chosen(message.oneofs.size()) {
    for (std::size_t place = 0; place < mappings.size(); ++place) {
      const Mapping& mapping = mappings[place];
      Member& member = members.emplace_back(Member{.mapping = &mapping, .place = place});
      const MessageType* const inner = mapping.field->message;
      if (inner != nullptr) member.inner.emplace_back(*inner, mapping.children);
    }
    std::ranges::sort(members, {}, [](const Member& each) { return each.mapping->field->number; });
  }

  struct Member {
    const Mapping* mapping = nullptr;
    /// Among the columns, or the fields of the ROW.
    std::size_t place = 0;
    /// For a message field, one layout: that of its own fields.
    std::vector<MessageLayout> inner;
  };

  const MessageType* type;
  /// By field number, which is the order that libprotobuf writes.
  std::vector<Member> members;
  /// Of the message that is being written: the value for each place, and each oneof's field.
  Items values;
  std::vector<const FieldType*> chosen;
};

using Member = MessageLayout::Member;

class ProtobufEncoder final : public Encoder {
 public:
  ProtobufEncoder(std::shared_ptr<const TableMapping> mapping, Settings settings, std::string frame)
      : mapping_(std::move(mapping)),
        settings_(std::move(settings)),
        frame_(std::move(frame)),
        root_(mapping_->definition->root(), mapping_->columns) {}

  Column encode(std::span<const ColumnPtr> columns, std::size_t rows) override {
    Column messages(Storage::kBytes);
    messages.reserve(rows);
    ByteBuffer& out = messages.unfinished_bytes();
    for (row_ = 0; row_ < rows; ++row_) {
      message_start_ = out.size();
      out.append(frame_);
      for (std::size_t i = 0; i < columns.size(); ++i) root_.values[i] = item_at(*columns[i], row_);
      write_fields(root_, nullptr, out);
      messages.finish_bytes();
    }
    return messages;
  }

 private:
  /// Writes the layout's `values`. `parent` is null for a row's columns.
  void write_fields(MessageLayout& layout, const ValuePath* parent, ByteBuffer& out) {
    std::ranges::fill(layout.chosen, nullptr);
    for (Member& member : layout.members) {
      const FieldType& field = *member.mapping->field;
      const ValuePath path{.parent = parent, .name = field.name};
      const Item item = layout.values[member.place];
      if (is_null(item)) {
        if (field.is_required) fail(path, "the value is NULL, but the field is required");
        continue;
      }
      if (field.oneof) choose(layout, field, path);
      if (field.is_repeated) {
        write_repeated(member, ItemReader(item), path, out);
      } else if (field.message != nullptr) {
        write_message(member, item, path, out);
      } else {
        write_scalar(field, wire_value(*member.mapping, item, path), out);
      }
      check_size(path, out);
    }
  }

  void choose(MessageLayout& layout, const FieldType& field, const ValuePath& path) const {
    const FieldType* const other = std::exchange(layout.chosen[*field.oneof], &field);
    if (other == nullptr) return;
    fail(path, fmt::format("{} is not NULL either, and the oneof {} holds only one of them",
                           quote(other->name), quote(layout.type->oneofs[*field.oneof])));
  }

  static void write_scalar(const FieldType& field, const WireValue& value, ByteBuffer& out) {
    if (!field.has_presence && value.bits == 0 && value.bytes.empty()) return;
    append_tag(field.number, field.wire_type, out);
    append_value(field.wire_type, value, out);
  }

  void write_repeated(Member& member, ItemReader items, const ValuePath& path, ByteBuffer& out) {
    const FieldType& field = *member.mapping->field;
    if (items.at_end()) return;
    if (field.is_packed) {
      append_tag(field.number, WireType::kDelimited, out);
      const std::size_t start = begin_delimited(out);
      for (std::size_t position = 1; !items.at_end(); ++position) {
        append_value(field.wire_type,
                     wire_value(*member.mapping, items.next(), path.element(position)), out);
      }
      return finish_delimited(start, out);
    }
    for (std::size_t position = 1; !items.at_end(); ++position) {
      if (field.is_map) {
        append_tag(field.number, WireType::kDelimited, out);
        const std::size_t start = begin_delimited(out);
        for (Member& part : member.inner.front().members) {
          write_element(part, items.next(), path.field(part.mapping->field->name), out);
        }
        finish_delimited(start, out);
      } else {
        write_element(member, items.next(), path.element(position), out);
      }
      check_size(path, out);
    }
  }

  /// An element, or a map's key or value. It cannot be left out, so NULL becomes the default.
  void write_element(Member& member, Item item, const ValuePath& path, ByteBuffer& out) {
    const FieldType& field = *member.mapping->field;
    if (field.message != nullptr) return write_message(member, item, path, out);
    append_tag(field.number, field.wire_type, out);
    append_value(field.wire_type, wire_value(*member.mapping, item, path), out);
  }

  /// NULL gives a message without fields.
  void write_message(Member& member, Item item, const ValuePath& path, ByteBuffer& out) {
    const FieldType& field = *member.mapping->field;
    const bool is_group = field.wire_type == WireType::kGroup;
    append_tag(field.number, field.wire_type, out);
    const std::size_t start = is_group ? 0 : begin_delimited(out);
    MessageLayout& layout = member.inner.front();
    if (member.mapping->conversion == Conversion::kRow) {
      ItemReader items(item);
      for (Item& value : layout.values) value = is_null(item) ? Item() : items.next();
      write_fields(layout, &path, out);
    } else if (!is_null(item)) {
      write_well_known(*member.mapping, item, path, out);
    }
    is_group ? append_tag(field.number, WireType::kGroupEnd, out) : finish_delimited(start, out);
  }

  void write_well_known(const Mapping& mapping, Item item, const ValuePath& path,
                        ByteBuffer& out) const {
    const std::vector<Mapping>& parts = mapping.children;
    if (mapping.conversion == Conversion::kWrapper) {
      return write_scalar(*parts[0].field, wire_value(parts[0], item, path), out);
    }
    const DateAndTime instant = split_timestamp(value_of<Int128>(item));
    const std::int64_t seconds = instant.days * 86'400 + instant.nanos_of_day / kNanosPerSecond;
    const std::int64_t nanos = instant.nanos_of_day % kNanosPerSecond;
    if (seconds < kEarliestSecond) fail(path, "a Timestamp cannot be before the year 1");
    write_scalar(*parts[0].field, {.bits = static_cast<std::uint64_t>(seconds)}, out);
    write_scalar(*parts[1].field, {.bits = static_cast<std::uint64_t>(nanos)}, out);
  }

  /// For a field that is no message. NULL gives the default.
  WireValue wire_value(const Mapping& mapping, Item item, const ValuePath& path) const {
    if (is_null(item)) {
      if (mapping.conversion == Conversion::kText) return {.bytes = settings_.null_string};
      return mapping.field->default_value();
    }
    switch (mapping.conversion) {
      case Conversion::kBoolean:
        return {.bits = value_of<std::uint8_t>(item)};
      case Conversion::kInteger:
        return {.bits = integer_bits(mapping, item, path)};
      case Conversion::kFloat:
        return {.bits = std::bit_cast<std::uint32_t>(static_cast<float>(value_of<double>(item)))};
      case Conversion::kDouble:
        return {.bits = value_of<std::uint64_t>(item)};
      case Conversion::kEnumName:
        return {.bits = static_cast<std::uint64_t>(
                    enum_number(*mapping.field->enumeration, item, path))};
      default:
        return {.bytes = item};
    }
  }

  std::uint64_t integer_bits(const Mapping& mapping, Item item, const ValuePath& path) const {
    const FieldType& field = *mapping.field;
    const Int128 number = mapping.value_type.id == TypeId::kDecimal ? value_of<Int128>(item)
                                                                    : value_of<std::int64_t>(item);
    if (!mapping.range.holds(number) ||
        (field.enumeration != nullptr && field.enumeration->is_closed &&
         !field.enumeration->names.contains(static_cast<std::int32_t>(number)))) {
      fail(path, fmt::format("{} is not a value of {}", number, field.type_name));
    }
    const bool is_zigzag = field.kind == Kind::kSint32 || field.kind == Kind::kSint64;
    return is_zigzag ? to_zigzag(static_cast<std::int64_t>(number))
                     : static_cast<std::uint64_t>(number);
  }

  std::int32_t enum_number(const EnumType& type, std::string_view name,
                           const ValuePath& path) const {
    if (const auto found = type.numbers.find(name); found != type.numbers.end()) {
      return found->second;
    }
    std::vector<std::string> names;
    names.reserve(type.numbers.size());
    for (const auto& value : type.numbers) names.push_back(value.first);
    fail(path, fmt::format("{} is not a value of {}{}", quote(name, 60), type.name,
                           did_you_mean(name, names)));
  }

  void check_size(const ValuePath& path, const ByteBuffer& out) const {
    if (out.size() - message_start_ <= kMaxMessageBytes) return;
    fail(path, fmt::format("with it, the message has more than {} MiB", kMaxMessageBytes >> 20));
  }

  [[noreturn]] void fail(const ValuePath& path, std::string_view cause) const {
    throw RowError(row_, path.complain(cause));
  }

  const std::shared_ptr<const TableMapping> mapping_;
  const Settings settings_;
  const std::string frame_;
  MessageLayout root_;
  std::size_t row_ = 0;
  std::size_t message_start_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(std::shared_ptr<const TableMapping> mapping,
                                      const Settings& settings, std::string frame) {
  return std::make_unique<ProtobufEncoder>(std::move(mapping), settings, std::move(frame));
}

}  // namespace weir::protobuf
