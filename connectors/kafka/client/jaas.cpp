#include "connectors/kafka/client/jaas.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::kafka {
namespace {

constexpr auto kFlags =
    std::to_array<std::string_view>({"required", "requisite", "sufficient", "optional"});

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view(".-_$").contains(c) || static_cast<unsigned char>(c) >= 0x80;
}

/// Follows java.io.StreamTokenizer, as Kafka sets it up.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  JaasEntry parse() {
    JaasEntry entry{.login_module = word("the class of a login module")};
    constexpr std::string_view kFlag = "'required' after the login module";
    skip_blanks();
    const std::string_view at_flag = rest_;
    if (!std::ranges::contains(kFlags, to_lower(word(kFlag)))) {
      rest_ = at_flag;
      fail(kFlag);
    }
    while (!take(';')) {
      const std::string name = word("';' or the name of an option");
      if (!take('=')) fail("'=' after the name of an option");
      entry.options[name] = word("a value in double quotes");
    }
    skip_blanks();
    if (!rest_.empty()) fail("nothing after the ';' that ends the one login module");
    return entry;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw UsageError(fmt::format(
        "is not valid JAAS: expected {} at {}", expected,
        rest_.empty() ? "its end" : fmt::format("character {}", text_.size() - rest_.size() + 1)));
  }

  char next() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("/*")) {
        const std::size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) fail("a comment that is closed");
        rest_.remove_prefix(end + 2);
      } else if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      } else if (static_cast<unsigned char>(rest_.front()) <= ' ') {
        next();
      } else {
        return;
      }
    }
  }

  bool take(char wanted) {
    skip_blanks();
    if (!rest_.starts_with(wanted)) return false;
    next();
    return true;
  }

  /// A bare word, or a string in either kind of quotes.
  std::string word(std::string_view expected) {
    if (take('"')) return rest_of_string('"');
    if (take('\'')) return rest_of_string('\'');
    std::string text;
    while (!rest_.empty() && is_word_character(rest_.front())) text += next();
    if (text.empty()) fail(expected);
    return text;
  }

  std::string rest_of_string(char closing) {
    std::string text;
    while (!rest_.starts_with(closing)) {
      if (rest_.empty() || rest_.front() == '\n' || rest_.front() == '\r') fail("a closing quote");
      const char c = next();
      if (c == '\\' && !rest_.empty()) {
        append_escaped(text);
      } else {
        text += c;
      }
    }
    next();
    // The client takes C strings, and would log in with a part of the value.
    if (text.contains('\0')) fail("a value without a NUL character");
    return text;
  }

  bool is_at_octal_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '7'; }

  void append_escaped(std::string& text) {
    if (!is_at_octal_digit()) {
      const char c = next();
      const std::size_t known = std::string_view("abfnrtv").find(c);
      text += known == std::string_view::npos ? c : "\a\b\f\n\r\t\v"[known];
      return;
    }
    unsigned code = 0;
    for (int digits = rest_[0] <= '3' ? 3 : 2; digits > 0 && is_at_octal_digit(); --digits) {
      code = code * 8 + (next() - '0');
    }
    // That is a code point, which goes to the broker as UTF-8.
    if (code >= 0x80) text += static_cast<char>(0xC0 | (code >> 6));
    text += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

JaasEntry parse_jaas(std::string_view text) { return Parser(text).parse(); }

}  // namespace weir::kafka
