#include "connectors/formats/json/nested_reader.h"

#include <span>
#include <utility>

#include <fmt/format.h>

namespace weir::json {

using Kind = Token::Kind;

bool NestedReader::read(Cursor& cursor, int depth, RowBuilder::Slot& slot, RowBuilder& rows) {
  rows_ = &rows;
  out_ = &slot.column->unfinished_bytes();
  value_start_ = out_->size();
  arrivals_.clear();
  if (!read_container(cursor, {slot.field.type, {.name = slot.field.name}, depth})) return false;
  slot.column->finish_bytes();
  return true;
}

bool NestedReader::read_container(Cursor& cursor, const Target& target) {
  cursor.skip();
  if (target.type.id == TypeId::kArray) return read_array(cursor, target);
  return target.type.id == TypeId::kMap ? read_map(cursor, target) : read_row(cursor, target);
}

bool NestedReader::read_array(Cursor& cursor, const Target& array) {
  if (cursor.take(']')) return true;
  Target element{array.type.child(0), array.path.element(0), array.depth + 1};
  do {
    ++element.path.position;
    const std::size_t start = out_->size();
    if (!read_item(cursor, element)) return false;
    if (!element.type.nullable && is_null(ItemReader(out_->view().substr(start)).next())) {
      rows_->check_null(element.path, element.type);
    }
  } while (cursor.take(','));
  return cursor.take(']');
}

bool NestedReader::read_map(Cursor& cursor, const Target& map) {
  if (cursor.take('}')) return true;
  const std::size_t start = out_->size();
  do {
    if (cursor.peek() != '"') return false;
    // The key as it is written, since reading the value may overwrite what is unescaped.
    const Target value{map.type.child(1), map.path.entry(cursor.string_content()), map.depth + 1};
    Token key;
    if (!read_name(cursor, key)) return false;
    if (key.kind == Kind::kLoneSurrogate) {
      rows_->spoil_message(value.path.complain("the key holds half of a surrogate pair"));
    }
    append_item(key.text, *out_);
    if (!read_item(cursor, value)) return false;
  } while (cursor.take(','));
  finish_map(map, start);
  return cursor.take('}');
}

bool NestedReader::read_row(Cursor& cursor, const Target& row) {
  const Schema& fields = *row.type.children;
  const std::size_t start = out_->size();
  const std::size_t first_arrival = arrivals_.size();
  NearNameWatch* const watch = rows_->watch_for(row.path, row.type);
  std::size_t expected = 0;
  if (cursor.peek() != '}') {
    do {
      Token name;
      if (!read_name(cursor, name)) return false;
      std::size_t index = expected;
      if (index == fields.size() || fields[index].name != name.text) {
        index = find_field(fields, name.text);
      }
      if (index == fields.size() || name.kind != Kind::kString) {
        if (watch != nullptr) watch->saw_unknown(name.text);
        if (!tokens_.walk(cursor, row.depth + 1, nullptr)) return false;
        continue;
      }
      if (watch != nullptr) watch->saw_declared(index);
      const Field& field = fields[index];
      if (!read_item(cursor, {field.type, row.path.field(field.name), row.depth + 1})) return false;
      arrivals_.push_back(index);
      expected = index + 1;
    } while (cursor.take(','));
  }
  finish_row(row, start, first_arrival);
  arrivals_.resize(first_arrival);
  return cursor.take('}');
}

bool NestedReader::read_name(Cursor& cursor, Token& name) {
  if (cursor.peek() != '"' || !tokens_.unescape(cursor.string_content(), name)) return false;
  cursor.skip();
  return cursor.take(':');
}

bool NestedReader::read_item(Cursor& cursor, const Target& target) {
  // A short `{}` can stand for a ROW of many fields.
  if (out_->size() - value_start_ > kMaxMessageBytes && !rows_->is_spoilt()) {
    rows_->spoil_message(target.path.complain(
        fmt::format("the column's value takes more than {} MiB", kMaxMessageBytes >> 20)));
  }
  if (rows_->is_spoilt()) {
    append_item({}, *out_);
    return tokens_.walk(cursor, target.depth, nullptr);
  }
  if (opens(cursor, target.type)) {
    const std::size_t start = begin_item(*out_);
    if (!read_container(cursor, target)) return false;
    finish_item(*out_, start);
    return true;
  }
  Token token;
  if (!tokens_.read_token(cursor, target.depth, token)) return false;
  append_item(convert(token, target), *out_);
  return true;
}

Item NestedReader::convert(const Token& token, const Target& target) {
  if (token.kind == Kind::kNull) return {};
  if (token.kind == Kind::kString && target.type.is_text()) return token.text;
  Column& scalar = scalars_[std::to_underlying(target.type.storage())];
  scalar.truncate(0);
  const Mismatch mismatch = append_value(scalar, target.type, token, rows_->settings().timestamps);
  if (mismatch == Mismatch::kNone) return item_at(scalar, 0);
  rows_->refuse_value(target.path, mismatch, target.type, token);
  return {};
}

std::size_t NestedReader::find_field(const Schema& fields, std::string_view name) {
  FieldPositions& positions = positions_[&fields];
  if (positions.empty()) {
    for (std::size_t i = 0; i < fields.size(); ++i) positions.emplace(fields[i].name, i);
  }
  const auto found = positions.find(name);
  return found == positions.end() ? fields.size() : found->second;
}

void NestedReader::finish_map(const Target& map, std::size_t start) {
  items_.clear();
  read_items(out_->view().substr(start), items_);
  const std::size_t count = items_.size();
  merge_repeated_keys(map.type.child(0), items_);
  for (std::size_t i = 0; i < items_.size() && !rows_->is_spoilt(); i += 2) {
    if (is_null(items_[i + 1])) rows_->check_null(map.path.entry(items_[i]), map.type.child(1));
  }
  if (items_.size() < count) rewrite(start);
}

void NestedReader::finish_row(const Target& row, std::size_t start, std::size_t first_arrival) {
  const Schema& fields = *row.type.children;
  const auto arrivals = std::span(arrivals_).subspan(first_arrival);
  items_.assign(fields.size(), Item());
  is_present_.assign(fields.size(), false);
  bool is_in_order = arrivals.size() == fields.size();
  ItemReader arrived(out_->view().substr(start));
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    items_[arrivals[i]] = arrived.next();
    is_present_[arrivals[i]] = true;
    is_in_order = is_in_order && arrivals[i] == i;
  }
  for (std::size_t i = 0; i < fields.size() && !rows_->is_spoilt(); ++i) {
    if (!is_present_[i]) {
      rows_->check_missing(row.path.field(fields[i].name), fields[i].type);
    } else if (is_null(items_[i])) {
      rows_->check_null(row.path.field(fields[i].name), fields[i].type);
    }
  }
  if (!is_in_order) rewrite(start);
}

void NestedReader::rewrite(std::size_t start) {
  rewritten_.clear();
  for (const Item item : items_) append_item(item, rewritten_);
  out_->truncate(start);
  out_->append(rewritten_.view());
}

}  // namespace weir::json
