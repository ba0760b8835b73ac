#include "connectors/formats/raw/raw_format.h"

#include <bit>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/common/signatures.h"
#include "connectors/formats/raw/charset.h"
#include "runtime/data/row_batch.h"
#include "runtime/table/text_format.h"

namespace weir::raw {
namespace {

constexpr auto kCharset = "charset";
constexpr auto kEndianness = "endianness";

/// How the one column lies in a message.
struct Layout {
  Field field;
  /// Bytes of a number or a boolean; 0 for text and bytes.
  std::size_t width = 0;
  Charset charset = Charset::kUtf8;
  bool big_endian = true;

  /// How far the bits of a number's `index`th byte are from its lowest bit.
  std::size_t shift_of(std::size_t index) const {
    return 8 * (big_endian ? width - 1 - index : index);
  }
  std::string complain(std::string_view cause) const {
    return fmt::format("column {}: {}", quote(field.name), cause);
  }
};

std::size_t width_of(const Field& field) {
  if (field.type.is_text() || field.type.is_binary()) return 0;
  switch (field.type.id) {
    case TypeId::kBoolean:
    case TypeId::kTinyInt:
      return 1;
    case TypeId::kSmallInt:
      return 2;
    case TypeId::kInt:
    case TypeId::kFloat:
      return 4;
    case TypeId::kBigInt:
    case TypeId::kDouble:
      return 8;
    default:
      throw UsageError(
          fmt::format("the 'raw' format cannot carry column {} of type {}; it takes text, bytes, "
                      "BOOLEAN, integers, FLOAT and DOUBLE",
                      quote(field.name), field.type.to_string()));
  }
}

Layout layout_of(const Schema& schema, const OptionReader& options) {
  if (schema.size() != 1) {
    throw UsageError(fmt::format("the 'raw' format needs exactly one physical column, but has {}",
                                 schema.size()));
  }
  const std::string charset_name = options.text(kCharset).value_or("UTF-8");
  const std::optional<Charset> charset = find_charset(charset_name);
  if (!charset) {
    options.fail(kCharset,
                 "must be 'UTF-8', 'US-ASCII', 'ISO-8859-1', 'UTF-16', 'UTF-16BE' or 'UTF-16LE', "
                 "not " +
                     quote(charset_name));
  }
  const std::optional<bool> big_endian =
      options.choice<bool>(kEndianness, {{"big-endian", true}, {"little-endian", false}});
  return {schema.front(), width_of(schema.front()), *charset, big_endian.value_or(true)};
}

class RawDecoder final : public Decoder {
 public:
  RawDecoder(Layout layout, bool wanted) : layout_(std::move(layout)), wanted_(wanted) {}

  DecodedRows decode(std::span<const std::string_view> messages) override {
    std::size_t bytes = 0;
    for (const std::string_view message : messages) bytes += message.size();
    Column column(layout_.field.type.storage());
    if (wanted_) column.reserve(messages.size(), bytes);

    DecodedRows rows;
    rows.message_of_row.reserve(messages.size());
    for (RowIndex index = 0; index < messages.size(); ++index) {
      if (const auto cause = wanted_ ? append(column, messages[index]) : std::nullopt) {
        column.truncate(rows.message_of_row.size());
        rows.rejections.push_back({index, layout_.complain(*cause)});
      } else {
        rows.message_of_row.push_back(index);
      }
    }
    if (wanted_) rows.columns.push_back(std::move(column));
    return rows;
  }

 private:
  /// Returns the cause if the message is bad.
  std::optional<std::string> append(Column& column, std::string_view message) const {
    const DataType& type = layout_.field.type;
    if (message.data() == nullptr) {
      if (!type.nullable) return "the message is null, but the column is NOT NULL";
      column.append_null();
    } else if (type.is_binary()) {
      column.append_bytes(message);
    } else if (type.is_text()) {
      if (const auto bad = append_as_utf8(column.unfinished_bytes(), message, layout_.charset)) {
        if (layout_.charset < Charset::kUtf16 && has_utf16_mark(message)) {
          return "the message is UTF-16 text, which needs the option 'charset' of 'raw'";
        }
        return fmt::format("invalid {} at byte {}; a BYTES column takes any message",
                           name_of(layout_.charset), *bad);
      }
      column.finish_bytes();
    } else if (message.size() == layout_.width) {
      append_number(column, message);
    } else {
      return fmt::format("{} takes {}, but the message has {}", DataType{type.id}.to_string(),
                         count_of(layout_.width, "byte"), with_commas(message.size()));
    }
    return std::nullopt;
  }

  void append_number(Column& column, std::string_view message) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < message.size(); ++i) {
      bits |= std::uint64_t{static_cast<unsigned char>(message[i])} << layout_.shift_of(i);
    }
    const TypeId type = layout_.field.type.id;
    if (type == TypeId::kBoolean) {
      column.append<std::uint8_t>(bits != 0 ? 1 : 0);
    } else if (type == TypeId::kFloat) {
      column.append<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    } else if (type == TypeId::kDouble) {
      column.append(std::bit_cast<double>(bits));
    } else {
      // Shifting there and back extends the sign.
      const std::size_t unused = 64 - 8 * layout_.width;
      column.append<std::int64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
    }
  }

  Layout layout_;
  bool wanted_;
};

class RawEncoder final : public Encoder {
 public:
  explicit RawEncoder(Layout layout) : layout_(std::move(layout)) {}

  Column encode(std::span<const ColumnPtr> columns, std::size_t rows) override {
    const Column& column = *columns.front();
    Column messages(Storage::kBytes);
    messages.reserve(rows, column.byte_size());
    for (std::size_t row = 0; row < rows; ++row) {
      if (column.is_null(row)) {
        messages.append_null();
      } else {
        append(messages.unfinished_bytes(), column, row);
        messages.finish_bytes();
      }
    }
    return messages;
  }

 private:
  void append(ByteBuffer& out, const Column& column, std::size_t row) const {
    if (layout_.field.type.is_binary()) {
      out.append(column.bytes(row));
    } else if (layout_.field.type.is_text()) {
      const std::string_view text = column.bytes(row);
      if (const auto bad = append_from_utf8(out, text, layout_.charset)) {
        const std::string_view rest = text.substr(*bad);
        throw RowError(
            row, layout_.complain(fmt::format("{} has no {}", name_of(layout_.charset),
                                              quote(rest.substr(0, utf8_character_length(rest))))));
      }
    } else {
      const std::uint64_t bits = bits_of(column, row);
      for (std::size_t i = 0; i < layout_.width; ++i) {
        out.push_back(static_cast<char>(bits >> layout_.shift_of(i)));
      }
    }
  }

  std::uint64_t bits_of(const Column& column, std::size_t row) const {
    const TypeId type = layout_.field.type.id;
    if (type == TypeId::kBoolean) return column.values<std::uint8_t>()[row];
    if (type == TypeId::kFloat) {
      return std::bit_cast<std::uint32_t>(static_cast<float>(column.values<double>()[row]));
    }
    if (type == TypeId::kDouble) return std::bit_cast<std::uint64_t>(column.values<double>()[row]);
    return column.values<std::int64_t>()[row];
  }

  Layout layout_;
};

class RawFormat final : public Format, public TextFormat {
 public:
  std::vector<std::string> option_keys() const override { return {kCharset, kEndianness}; }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    return [layout = layout_of(schema, options), is_wanted = !wanted.empty()] {
      return std::make_unique<RawDecoder>(layout, is_wanted);
    };
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    return [layout = layout_of(schema, options)] { return std::make_unique<RawEncoder>(layout); };
  }

  TextLayout plan_layout(const Schema& schema, const OptionReader& options) const override {
    const Layout layout = layout_of(schema, options);
    return {.is_utf8 = layout.field.type.is_text() && layout.charset == Charset::kUtf8};
  }
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<RawFormat>(); }

}  // namespace weir::raw
