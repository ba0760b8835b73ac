#pragma once

#include <cstdint>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/formats/json/indexer.h"
#include "connectors/formats/json/syntax.h"
#include "connectors/formats/json/values.h"

namespace weir::json {

/// Steps through the tokens of an indexed text. After the last it meets a zero of the padding,
/// which no rule of the grammar accepts, so no step needs a bounds check.
class Cursor {
 public:
  Cursor(const char* text, const std::uint32_t* index) : text_(text), next_(index) {}

  const char* position() const { return text_ + *next_; }
  char peek() const { return *position(); }
  bool at_container() const { return peek() == '{' || peek() == '['; }

  /// The next token, with any white space that follows it.
  std::string_view token() const { return {position(), next_[1] - next_[0]}; }
  void skip() { ++next_; }

  bool take(char punctuation) {
    if (peek() != punctuation) return false;
    skip();
    return true;
  }

  /// What stands between the quotes of the next token, which is a string.
  std::string_view string_content() const {
    std::string_view text = token();
    while (text.back() != '"') text.remove_suffix(1);
    return {text.data() + 1, text.size() - 2};
  }

 private:
  const char* text_;
  const std::uint32_t* next_;
};

/// Checks and reads the values of one text at a time. Reading returns false on a syntax error.
/// `depth` is the number of containers around the value at the cursor.
class TokenReader {
 public:
  /// `text` is followed by Indexer::kPadding zeros, and stays until the next is indexed.
  bool index(std::string_view text) {
    has_escapes_ = text.contains('\\');
    return indexer_.index(text);
  }
  const std::uint32_t* token_starts() const { return indexer_.token_starts(); }

  /// The token's text lasts until the next value is read.
  bool read_token(Cursor& cursor, int depth, Token& token) {
    if (!cursor.at_container()) return read_scalar(cursor, token);
    compact_.clear();
    if (!walk(cursor, depth, &compact_)) return false;
    token = {Token::Kind::kContainer, compact_.view()};
    return true;
  }

  bool is_escaped(std::string_view text) const { return has_escapes_ && text.contains('\\'); }

  /// `content` is what stands between a string's quotes in the text.
  bool unescape(std::string_view content, Token& token) {
    token = {Token::Kind::kString, content};
    if (!is_escaped(content)) return true;
    char* const out = unescaped_.spare(content.size() + Indexer::kPadding);
    if (const char* end = indexer_.unescape(content.data(), out, LoneSurrogates::kRefuse)) {
      token.text = {out, end};
      return true;
    }
    token.kind = Token::Kind::kLoneSurrogate;
    return indexer_.unescape(content.data(), out, LoneSurrogates::kReplace) != nullptr;
  }

  /// Checks a value and, given `copy`, appends it there as compact JSON.
  bool walk(Cursor& cursor, int depth, ByteBuffer* copy);

 private:
  bool read_scalar(Cursor& cursor, Token& token) {
    const bool valid = cursor.peek() == '"' ? unescape(cursor.string_content(), token)
                                            : read_word(cursor.token(), token);
    cursor.skip();
    return valid;
  }

  static bool read_word(std::string_view text, Token& token) {
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    token = {Token::Kind::kNumber, text};
    if (text == "null") token.kind = Token::Kind::kNull;
    if (text == "true" || text == "false") token.kind = Token::Kind::kBoolean;
    return token.kind != Token::Kind::kNumber || is_number(text);
  }

  bool walk_scalar(Cursor& cursor, ByteBuffer* copy);

  Indexer indexer_;
  bool has_escapes_ = false;
  ByteBuffer unescaped_;
  ByteBuffer compact_;
};

}  // namespace weir::json
