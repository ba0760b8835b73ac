#include "tests/fuzz/format_check.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "runtime/data/items.h"

namespace weir::fuzz {
namespace {

using Messages = std::vector<std::string_view>;

constexpr std::string_view kSeparator = "~~~";
constexpr std::size_t kMostMessages = 4;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "The format breaks the rule that %s\n", rule);
  std::abort();
}

/// Gives each message an allocation of exactly its size, so that ASan sees any read outside it.
DecodedRows decode(Decoder& decoder, Messages messages) {
  std::vector<std::vector<char>> copies;
  for (std::string_view& message : messages) {
    if (message.empty()) continue;
    message = std::string_view(copies.emplace_back(message.begin(), message.end()));
  }
  return decoder.decode(messages);
}

void check_value(Item value, const DataType& type) {
  require(type.nullable || !is_null(value), "NOT NULL holds");
  if (type.is_text()) {
    for (std::size_t length = 0; !value.empty(); value.remove_prefix(length)) {
      length = utf8_character_length(value);
      require(length > 0, "text is UTF-8");
    }
  } else if (type.is_nested() && !is_null(value)) {
    Items items;
    read_items(value, items);
    const std::size_t children = type.children->size();
    require(type.id == TypeId::kRow ? items.size() == children : items.size() % children == 0,
            "a nested value has all its items");
    for (std::size_t i = 0; i < items.size(); ++i) {
      check_value(items[i], type.child(child_at(type, i)));
    }
  }
}

void check_shape(const DecodedRows& rows, std::span<const Field> fields, std::size_t messages) {
  const std::vector<RowIndex>& origins = rows.message_of_row;
  require(std::ranges::is_sorted(origins) && (origins.empty() || origins.back() < messages),
          "rows follow the order of their messages");
  require(rows.kinds.empty() || rows.kinds.size() == origins.size(), "each row has a kind");
  require(rows.columns.size() == fields.size(), "each wanted field has a column");
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Column& column = rows.columns[i];
    require(column.storage() == fields[i].type.storage(), "a column has its type's storage");
    require(column.size() == origins.size(), "the columns agree in size");
    for (std::size_t row = 0; row < column.size(); ++row) {
      check_value(item_at(column, row), fields[i].type);
    }
  }
  std::size_t next = 0;
  for (const Rejection& rejection : rows.rejections) {
    require(rejection.message >= next && rejection.message < messages, "rejections are in order");
    require(!rejection.cause.empty(), "a rejection has a cause");
    require(!std::ranges::binary_search(origins, rejection.message), "a bad message gives no row");
    next = rejection.message + 1;
  }
}

/// The values of a row as bytes, which are equal exactly if the values are.
std::string values_of(std::span<const Column> columns, std::span<const Field> fields,
                      std::size_t row) {
  ByteBuffer values;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    append_item(CanonicalItems(fields[i].type)(item_at(columns[i], row)), values);
  }
  return std::string(values.view());
}

/// All that one message gave, in the last of the columns, as many as there are `fields`.
std::string outcome_of(const DecodedRows& rows, std::span<const Field> fields,
                       std::size_t message) {
  std::string outcome;
  for (std::size_t row = 0; row < rows.message_of_row.size(); ++row) {
    if (rows.message_of_row[row] != message) continue;
    outcome += static_cast<char>(rows.kinds.empty() ? RowKind::kInsert : rows.kinds[row]);
    outcome += values_of(std::span(rows.columns).last(fields.size()), fields, row);
  }
  for (const Rejection& rejection : rows.rejections) {
    if (rejection.message == message) outcome += rejection.cause;
  }
  return outcome;
}

void check_alone(const Table& table, Decoder& decoder, const Messages& messages,
                 const DecodedRows& together) {
  std::size_t ignored_messages = 0;
  std::size_t ignored_values = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const DecodedRows alone = decode(decoder, {messages[i]});
    check_shape(alone, table.schema, 1);
    require(outcome_of(alone, table.schema, 0) == outcome_of(together, table.schema, i),
            "a message gives the same alone as among others");
    ignored_messages += alone.ignored_messages;
    ignored_values += alone.ignored_values;
  }
  require(
      ignored_messages == together.ignored_messages && ignored_values == together.ignored_values,
      "a message is counted the same alone as among others");
}

void check_narrow(const Table& table, const Messages& messages, const DecodedRows& whole) {
  const auto last = std::span(table.schema).last(1);
  const DecodedRows narrow = decode(*table.make_narrow_decoder(), messages);
  check_shape(narrow, last, messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (!std::ranges::binary_search(whole.message_of_row, i)) continue;
    require(outcome_of(narrow, last, i) == outcome_of(whole, last, i),
            "a column is the same whichever others are wanted");
  }
}

void check_round_trip(const Table& table, Decoder& decoder, DecodedRows rows) {
  std::vector<std::string> values(rows.message_of_row.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] = values_of(rows.columns, table.schema, row);
  }
  std::vector<ColumnPtr> columns;
  columns.reserve(rows.columns.size());
  for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
  const Column written = table.make_encoder()->encode(columns, values.size());
  require(written.size() == values.size(), "each row is written as one message");
  for (std::size_t row = 0; row < values.size(); ++row) {
    const DecodedRows again = decode(decoder, {written.nullable_bytes(row)});
    require(again.message_of_row.size() == 1 &&
                values_of(again.columns, table.schema, 0) == values[row],
            "what was decoded is written and read back unchanged");
  }
}

/// Takes the text for a file.
void check_layout(const TextLayout& layout, std::string_view text) {
  const std::size_t end = layout.find_end(text, true);
  require(end == std::string_view::npos || text.at(end) == '\n' || text.at(end) == '\r',
          "a message ends at a line break");
  const std::size_t early = layout.find_end(text.substr(0, text.size() * 2 / 3), false);
  require(early == std::string_view::npos || early == end,
          "a message ends at the same place wherever a block does");
  if (!layout.count_header) return;
  const Messages lines = {text.substr(0, end), text};
  error_from([&] { require(layout.count_header(lines, "") <= 2, "a header is in its file"); });
}

}  // namespace

Table::Table(const Format& format, Schema schema, const OptionMap& options, RoundTrip round_trip)
    : schema(std::move(schema)) {
  const OptionReader reader(options);
  std::vector<std::size_t> all(this->schema.size());
  std::ranges::iota(all, 0);
  make_decoder = format.plan_decoder(this->schema, all, reader);
  make_narrow_decoder = format.plan_decoder(this->schema, {all.back()}, reader);
  if (round_trip == RoundTrip::kExact) make_encoder = format.plan_encoder(this->schema, reader);
  if (const auto* text = dynamic_cast<const TextFormat*>(&format)) {
    layout = text->plan_layout(this->schema, reader);
  }
}

Schema scalar_columns() {
  using enum TypeId;
  return {{"a", {kBoolean}},
          {"b", {kTinyInt}},
          {"c", {kInt}},
          {"d", {kBigInt}},
          {"e", {kFloat}},
          {"f", {kDouble}},
          {"g", DataType::decimal(10, 2)},
          {"h", DataType::string()},
          {"i", DataType::bytes()},
          {"j", {kDate}},
          {"k", {kTime, 3}},
          {"l", {kTimestamp, 3}},
          {"m", {kTimestampLtz, 3}}};
}

int check_format(std::span<const Table> tables, const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const Table& table = tables[static_cast<std::uint8_t>(data[0] - '0') % tables.size()];
  std::string_view rest(reinterpret_cast<const char*>(data) + 1, size - 1);
  check_layout(table.layout, rest);
  Messages messages;
  while (messages.size() + 1 < kMostMessages && rest.contains(kSeparator)) {
    messages.push_back(rest.substr(0, rest.find(kSeparator)));
    rest.remove_prefix(messages.back().size() + kSeparator.size());
  }
  messages.push_back(rest);
  // A tombstone.
  if (messages.size() > 2) messages.emplace(messages.begin() + 1);

  const std::unique_ptr<Decoder> decoder = table.make_decoder();
  DecodedRows rows = decode(*decoder, messages);
  check_shape(rows, table.schema, messages.size());
  check_alone(table, *decoder, messages, rows);
  check_narrow(table, messages, rows);
  if (table.make_encoder) check_round_trip(table, *decoder, std::move(rows));
  return 0;
}

}  // namespace weir::fuzz
