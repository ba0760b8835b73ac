#include "sql/parser/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/typography.h"
#include "sql/parser/limits.h"
#include "sql/parser/secrets.h"

namespace weir::sql {
namespace {

using Kind = Token::Kind;
constexpr auto kNotFound = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
bool is_word_start(char c) {
  return is_ascii_letter(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

/// Bytes of white space at the start of `text`. Text pasted from a web page or joined from several
/// files brings no-break spaces, zero-width spaces and byte order marks.
std::size_t space_length(std::string_view text) {
  if (!text.empty() && std::string_view(" \n\r\t\f\v").contains(text[0])) return 1;
  return odd_space_length(text);
}

/// The usual ones. The end of the text reads as a zero.
bool may_follow_string(char c) {
  return c == '\0' || std::string_view(",;)]|= \t\r\n").contains(c);
}

[[noreturn]] void fail_curly_quote(Offset offset) {
  throw SqlError(
      offset,
      "syntax error: this is a curly quote, as word processors write them; write a string in "
      "straight 'single quotes' and a name in `backquotes`");
}

class Lexer {
 public:
  Lexer(std::string_view text, const VariableLookup& variable) : text_(text), variable_(variable) {}

  Token next() {
    const Offset previous_end = at_;
    skip_blanks();
    // A missing end is reported where the script stops, not on a blank line after it.
    if (at_ == text_.size()) return {.offset = previous_end, .end = previous_end};
    Token token{.offset = at_};
    try {
      read(token);
    } catch (const SqlError&) {
      if (misplaced_quote_) fail_curly_quote(*misplaced_quote_);
      throw;
    }
    token.end = at_;
    return token;
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  void skip_blanks() {
    while (true) {
      if (const std::size_t length = space_length(rest()); length > 0) {
        at_ += length;
      } else if (rest().starts_with("--") || rest().starts_with("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (rest().starts_with("/*")) {
        const Offset end = text_.find("*/", at_ + 2);
        if (end == kNotFound) throw SqlError(at_, "this comment is never closed with */");
        // No other hint changes a result, so the others are comments.
        const std::string hint = peek(2) == '+' ? to_upper(text_.substr(at_, end - at_)) : "";
        if (hint.contains("OPTIONS") || hint.contains("STATE_TTL")) return;
        at_ = end + 2;
      } else {
        return;
      }
    }
  }

  void read(Token& token) {
    const char first = peek();
    if (first == '\'') {
      read_quoted(token, Kind::kString);
    } else if (first == '`') {
      read_quoted(token, Kind::kQuotedName);
    } else if (curly_quote_length(rest()) > 0) {
      fail_curly_quote(at_);
    } else if (first == '"') {
      throw SqlError(at_,
                     "syntax error: write a string in 'single quotes' and a name in `backquotes`");
    } else if (rest().starts_with("${")) {
      throw SqlError(at_, "syntax error: a variable is replaced only inside a 'string'");
    } else if ((first == 'x' || first == 'X') && peek(1) == '\'') {
      read_bytes(token);
    } else if (equals_ignore_case(rest().substr(0, 3), "U&'") ||
               equals_ignore_case(rest().substr(0, 2), "E'")) {
      fail_unsupported(at_, "a string with escapes");
    } else if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
      read_number(token);
    } else if (is_word_start(first)) {
      read_word(token);
    } else {
      read_symbol(token);
    }
  }

  void take_character(std::string& out) {
    const std::size_t length = utf8_character_length(rest());
    if (length == 0) throw SqlError(at_, "this is not UTF-8 text; save the file as UTF-8");
    out += rest().substr(0, length);
    at_ += length;
  }

  /// Whether this is a curly quote, with what often follows a string after it.
  bool at_false_end() const {
    const std::size_t length = curly_quote_length(rest());
    return length > 0 && may_follow_string(peek(length));
  }

  void read_quoted(Token& token, Kind kind) {
    token.kind = kind;
    const char mark = text_[at_++];
    std::optional<Offset> false_end;
    while (peek() != mark || peek(1) == mark) {
      if (at_ == text_.size()) {
        if (!misplaced_quote_) misplaced_quote_ = false_end;
        throw SqlError(token.offset, fmt::format("this {} is never closed with {}",
                                                 kind == Kind::kString ? "string" : "name", mark));
      }
      if (kind == Kind::kString && rest().starts_with("${")) {
        read_variable(token);
        continue;
      }
      if (kind == Kind::kString && rest().starts_with("$${")) {
        token.text += "${";
        at_ += 3;
        continue;
      }
      if (!false_end && at_false_end()) false_end = at_;
      if (peek() == mark) ++at_;
      take_character(token.text);
    }
    ++at_;
    // What closed this may have been meant to open the next.
    if (!misplaced_quote_ && !may_follow_string(peek())) misplaced_quote_ = false_end;
    if (kind == Kind::kQuotedName && token.text.empty()) {
      throw SqlError(token.offset, "a name must not be empty");
    }
  }

  void read_variable(Token& token) {
    const Offset start = at_;
    std::string name;
    for (at_ += 2; is_ascii_letter(peek()) || is_digit(peek()) || peek() == '.' || peek() == '-';) {
      name += text_[at_++];
    }
    if (name.empty() || peek() != '}') {
      throw SqlError(start, "expected a variable such as ${NAME}; write $${ for a literal ${");
    }
    ++at_;
    const std::optional<std::string> value = variable_ ? variable_(name) : std::nullopt;
    if (!value) {
      throw SqlError(start, fmt::format("variable {} is not set; give it with --var {}=VALUE or in "
                                        "the environment",
                                        quote(name), name.substr(0, 250)));
    }
    substituted_bytes_ += value->size();
    if (substituted_bytes_ > kMaxScriptBytes) {
      throw SqlError(start, fmt::format("variables add more than {} MiB to the script",
                                        kMaxScriptBytes >> 20U));
    }
    token.text += *value;
    token.is_secret |= is_secret_variable(name);
  }

  void read_bytes(Token& token) {
    token.kind = Kind::kBytes;
    for (at_ += 2; peek() != '\''; at_ += 2) {
      const std::string_view pair = rest().substr(0, 2);
      const char* begin = std::to_address(pair.begin());
      unsigned char byte = 0;
      if (std::from_chars(begin, std::to_address(pair.end()), byte, 16).ptr - begin != 2) {
        throw SqlError(at_, "a binary literal holds pairs of hexadecimal digits");
      }
      token.text += static_cast<char>(byte);
    }
    ++at_;
  }

  void read_number(Token& token) {
    const auto skip_digits = [&] {
      while (is_digit(peek())) ++at_;
    };
    skip_digits();
    if (peek() == '.') {
      ++at_;
      skip_digits();
    }
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    token.kind = Kind::kNumber;
    token.text = text_.substr(token.offset, at_ - token.offset);
  }

  void read_word(Token& token) {
    token.kind = Kind::kWord;
    while ((is_word_start(peek()) || is_digit(peek())) && space_length(rest()) == 0 &&
           curly_quote_length(rest()) == 0 && !rest().starts_with("${")) {
      take_character(token.text);
    }
  }

  void read_symbol(Token& token) {
    static constexpr auto kPairs =
        std::to_array<std::string_view>({"<=", ">=", "<>", "!=", "||", "=>"});
    token.kind = Kind::kSymbol;
    token.text = rest().substr(0, std::ranges::contains(kPairs, rest().substr(0, 2)) ? 2 : 1);
    if (rest().starts_with("/*+")) token.text = "/*+";
    at_ += token.text.size();
  }

  std::string_view text_;
  const VariableLookup& variable_;
  Offset at_ = 0;
  /// The first curly quote that seems meant to end a string. Text and code change places after such
  /// a one, so it takes the blame for any later fault.
  std::optional<Offset> misplaced_quote_;
  std::size_t substituted_bytes_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text, const VariableLookup& variable) {
  if (text.size() > kMaxScriptBytes) {
    throw SqlError(
        0, fmt::format("the file is larger than the limit of {} MiB", kMaxScriptBytes >> 20U));
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).contains('\0')) {
    throw SqlError(0, "this is UTF-16 text; save the file as UTF-8");
  }
  Lexer lexer(text, variable);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().kind != Kind::kEnd);
  return tokens;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_word_start(c) || is_digit(c); });
}

}  // namespace weir::sql
