#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sql/expr/call.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

using std::string_view;
constexpr auto kNotFound = string_view::npos;

/// Matches without backtracking: the stretch between two `%` is found at its earliest place.
class LikePattern {
 public:
  /// Throws ValueError.
  LikePattern(string_view pattern, std::optional<string_view> escape) {
    if (escape && count_characters(*escape) != 1) {
      throw ValueError("the ESCAPE of LIKE must be one character");
    }
    const auto take = [&] {
      const string_view character = first_characters(pattern, 1);
      pattern.remove_prefix(character.size());
      return character;
    };
    while (!pattern.empty()) {
      string_view character = take();
      if (character == escape) {
        character = take();
        if (character != "%" && character != "_" && character != escape) {
          throw ValueError("in a LIKE pattern, the escape must be followed by %, _ or itself");
        }
        stretches_.back() += character;
      } else if (character == "%") {
        stretches_.emplace_back();
      } else {
        stretches_.back() += character == "_" ? string_view(&kAnyCharacter, 1) : character;
      }
    }
  }

  bool matches(string_view text) const {
    std::size_t length = match_start(stretches_.front(), text);
    if (length == kNotFound || stretches_.size() == 1) return length == text.size();
    text.remove_prefix(length);
    for (std::size_t i = 1; i + 1 < stretches_.size(); ++i) {
      length = end_of_first(stretches_[i], text);
      if (length == kNotFound) return false;
      text.remove_prefix(length);
    }
    const std::string& last = stretches_.back();
    if (!last.contains(kAnyCharacter)) return text.ends_with(last);
    text = skip_characters(text, count_characters(text) - count_characters(last));
    return match_start(last, text) != kNotFound;
  }

 private:
  /// Stands for `_`. No UTF-8 text holds this byte.
  static constexpr char kAnyCharacter = '\xFF';

  /// How many bytes at the start of `text` the stretch covers.
  static std::size_t match_start(string_view stretch, string_view text) {
    std::size_t at = 0;
    for (const char byte : stretch) {
      if (at == text.size() || (byte != kAnyCharacter && byte != text[at])) return kNotFound;
      at += byte == kAnyCharacter ? first_characters(text.substr(at), 1).size() : 1;
    }
    return at;
  }

  static std::size_t end_of_first(string_view stretch, string_view text) {
    if (!stretch.contains(kAnyCharacter)) {
      const std::size_t at = text.find(stretch);
      return at == kNotFound ? at : at + stretch.size();
    }
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (is_continuation_byte(text[at])) continue;
      const std::size_t length = match_start(stretch, text.substr(at));
      if (length != kNotFound) return at + length;
    }
    return kNotFound;
  }

  std::vector<std::string> stretches_{1};
};

ExprPtr bind_like(Call& call) {
  std::optional<std::string> escape;
  if (call.size() == 3) escape = call.constant_text(2, "the ESCAPE");
  if (!call.args[1]->is_literal() || call.args[1]->is_null_literal()) {
    return call.result(kBooleanType, per_row([escape](string_view text, string_view pattern) {
                         return LikePattern(pattern, escape).matches(text);
                       }));
  }
  const LikePattern pattern(call.args[1]->value<string_view>(), escape);
  return call.result(kBooleanType,
                     per_row([pattern](string_view text) { return pattern.matches(text); }));
}

constexpr auto kOperators =
    std::to_array<Function>({{"LIKE", "STRING, STRING, STRING?", bind_like}});

}  // namespace

std::span<const Function> like_operator() { return kOperators; }

}  // namespace weir::sql
