#include "connectors/formats/debezium/document.h"

#include <cstring>

namespace weir::debezium {

Value::Value(json::TokenReader& tokens, const char* text, const std::uint32_t* first)
    : tokens_(&tokens), text_(text), first_(first), end_(first) {
  int depth = 0;
  do {
    const char c = text_[*end_++];
    depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
  } while (depth > 0);
}

std::string_view Value::text() const {
  if (first_ == nullptr) return "null";
  std::string_view written(text_ + *first_, *end_ - *first_);
  while (json::is_space(written.back())) written.remove_suffix(1);
  return written;
}

std::string_view Value::content() const {
  const std::string_view written = text();
  if (!is_string()) return written;
  json::Token token;
  tokens_->unescape(written.substr(1, written.size() - 2), token);
  return token.text;
}

std::string Value::excerpt() const {
  using Kind = json::Token::Kind;
  return json::excerpt({is_string() ? Kind::kString : Kind::kContainer, content()});
}

Value Value::operator[](std::string_view name) const {
  Value found;
  for_each_member([&](std::string_view each, const Value& value) {
    if (each == name) found = value;
  });
  return found;
}

Value Document::parse(std::string_view head, std::string_view rest) {
  text_.clear();
  text_.append(head);
  text_.append(rest);
  std::memset(text_.spare(json::Indexer::kPadding), 0, json::Indexer::kPadding);
  if (text_.empty() || !tokens_.index(text_.view())) return {};
  json::Cursor cursor(text_.data(), tokens_.token_starts());
  const bool is_valid =
      tokens_.walk(cursor, 0, nullptr) && cursor.position() == text_.data() + text_.size();
  return is_valid ? Value(tokens_, text_.data(), tokens_.token_starts()) : Value();
}

}  // namespace weir::debezium
