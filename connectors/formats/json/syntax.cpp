#include "connectors/formats/json/syntax.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/settings.h"
#include "runtime/data/number_text.h"

namespace weir::json {
namespace {

constexpr std::size_t kLongestExcerpt = 20;

bool is_hex_digit(char c) { return std::string_view("0123456789abcdefABCDEF").contains(c); }

bool ends_word(char c) {
  return is_space(c) || c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}' ||
         c == '"';
}

/// Names what people put in JSON that it does not allow, if `rest` starts with it.
std::string_view slip_at(std::string_view rest) {
  if (rest.starts_with("“") || rest.starts_with("”")) return "; JSON has no curly quotes";
  if (rest.starts_with("//") || rest.starts_with("/*")) return "; JSON has no comments";
  return "";
}

bool take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

std::size_t take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_ascii_digit(text[count])) ++count;
  text.remove_prefix(count);
  return count;
}

/// Each step consumes one piece of the grammar, or returns false and leaves the reason in error_.
class Checker {
 public:
  explicit Checker(std::string_view message) : message_(message), rest_(skip_preamble(message)) {}

  std::optional<std::string> check() && {
    if (value(0) && end()) return std::nullopt;
    const std::string_view before = message_.substr(0, position());
    const std::string line =
        skip_preamble(before).contains('\n')
            ? fmt::format(", in its line {}", std::ranges::count(before, '\n') + 1)
            : "";
    return fmt::format("invalid JSON at byte {}{}: {}", position(), line, error_);
  }

  Extent measure() && {
    using enum Extent::Kind;
    const bool is_whole = value(0);
    return {is_whole ? kWhole : (rest_.empty() ? kCutShort : kBroken), position()};
  }

 private:
  std::size_t position() const { return message_.size() - rest_.size(); }

  bool value(int depth) {
    rest_ = skip_space(rest_);
    if (rest_.starts_with('"')) return string();
    if (rest_.starts_with('{')) return container(depth + 1, '}');
    if (rest_.starts_with('[')) return container(depth + 1, ']');
    return word();
  }

  bool container(int depth, char closer) {
    if (depth > kMaxNesting) {
      return fail(
          fmt::format("objects and arrays nest more than {} deep", with_commas(kMaxNesting)));
    }
    rest_.remove_prefix(1);
    if (punctuation(closer)) return true;
    do {
      if (closer == '}' && !field_name()) return false;
      if (!value(depth)) return false;
    } while (punctuation(','));
    return punctuation(closer) || expected(fmt::format("',' or '{}'", closer));
  }

  bool field_name() {
    rest_ = skip_space(rest_);
    if (!rest_.starts_with('"')) return expected("a field name in double quotes");
    return string() && (punctuation(':') || expected("':'"));
  }

  bool string() {
    rest_.remove_prefix(1);
    while (!take(rest_, '"')) {
      if (rest_.empty()) return fail("the message ends inside a string");
      if (!(rest_.front() == '\\' ? escape() : character())) return false;
    }
    return true;
  }

  bool character() {
    const std::size_t length =
        static_cast<unsigned char>(rest_.front()) < 0x80 ? 1 : utf8_character_length(rest_);
    if (length == 0) return fail(quote(rest_.substr(0, 1)) + " is not valid UTF-8 here");
    rest_.remove_prefix(length);
    return true;
  }

  bool escape() {
    const std::size_t length = rest_.starts_with("\\u") ? 6 : 2;
    const std::string_view text = rest_.substr(0, length);
    const bool valid = text.size() == length &&
                       (length == 2 ? std::string_view("\"\\/bfnrt").contains(text[1])
                                    : std::all_of(text.begin() + 2, text.end(), is_hex_digit));
    if (!valid) return fail(quote(text) + " is not a valid escape");
    rest_.remove_prefix(length);
    return true;
  }

  /// A number, true, false or null.
  bool word() {
    const std::string_view text = {rest_.begin(), std::ranges::find_if(rest_, ends_word)};
    if (text == "true" || text == "false" || text == "null" || is_number(text)) {
      rest_.remove_prefix(text.size());
      return true;
    }
    std::string_view digits = text;
    if (!take(digits, '-') && (text.empty() || !is_ascii_digit(text.front()))) {
      return expected("a value");
    }
    const bool leading_zero = take(digits, '0') && take_digits(digits) > 0;
    return fail(quote(text, kLongestExcerpt) +
                (leading_zero ? " has a leading zero" : " is not a valid number"));
  }

  bool end() {
    rest_ = skip_space(rest_);
    if (rest_.empty()) return true;
    const std::string_view before = message_.substr(0, position());
    expected("the end of the message");
    if (before.ends_with('\r')) error_ += "; a line must end in LF or CRLF, not in CR alone";
    return false;
  }

  bool punctuation(char c) {
    rest_ = skip_space(rest_);
    return take(rest_, c);
  }

  bool expected(std::string_view what) {
    if (rest_.empty()) return fail(fmt::format("expected {}, but the message ends", what));
    return fail(fmt::format("expected {}, but found {}{}", what, quote(rest_, kLongestExcerpt),
                            slip_at(rest_)));
  }

  bool fail(std::string_view cause) {
    error_ = cause;
    return false;
  }

  std::string_view message_;
  std::string_view rest_;
  std::string error_;
};

}  // namespace

bool is_number(std::string_view text) {
  take(text, '-');
  if (!take(text, '0') && take_digits(text) == 0) return false;
  if (take(text, '.') && take_digits(text) == 0) return false;
  if (take(text, 'e') || take(text, 'E')) {
    if (!take(text, '+')) take(text, '-');
    if (take_digits(text) == 0) return false;
  }
  return text.empty();
}

std::optional<std::string> find_syntax_error(std::string_view message) {
  if (const std::string_view kind = foreign_kind_of(message); !kind.empty()) {
    return fmt::format("invalid JSON at byte 0: the message is {}", kind);
  }
  if (has_registry_framing(message)) {
    return "invalid JSON at byte 0: the message begins with the id of a schema in a registry, as "
           "those of 'avro-confluent' do";
  }
  return Checker(message).check();
}

Extent measure_value(std::string_view text) { return Checker(text).measure(); }

std::string escape_control_characters(std::string_view message) {
  std::string result;
  result.reserve(message.size());
  bool in_string = false;
  bool after_backslash = false;
  for (const char c : message) {
    if (in_string && static_cast<unsigned char>(c) < ' ') {
      result += fmt::format("\\u{:04X}", static_cast<int>(c));
    } else {
      result += c;
    }
    if (c == '"' && !after_backslash) in_string = !in_string;
    after_backslash = c == '\\' && !after_backslash;
  }
  return result;
}

}  // namespace weir::json
