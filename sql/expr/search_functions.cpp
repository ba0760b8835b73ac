#include <algorithm>
#include <array>
#include <utility>

#include "runtime/data/number_text.h"
#include "sql/expr/call.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

// Functions that answer a question about text.

namespace weir::sql {
namespace {

using std::int64_t;
using std::string_view;
constexpr auto kNotFound = string_view::npos;

/// The position, from 1, of the character at byte `at`; 0 for kNotFound.
int64_t position_of(string_view text, std::size_t at) {
  return at == kNotFound ? 0 : count_characters(text.substr(0, at)) + 1;
}

ExprPtr bind_length(Call& call) {
  return call.result(kIntType, per_row([](string_view text) { return count_characters(text); }));
}

ExprPtr bind_position(Call& call) {
  call.default_to(2, integer_literal(1));
  return call.result(kIntType, per_row([](string_view part, string_view text, int64_t start) {
                       if (part.empty()) return int64_t{1};
                       const string_view skipped =
                           first_characters(text, std::max<int64_t>(start, 1) - 1);
                       return position_of(text, text.find(part, skipped.size()));
                     }));
}

/// A negative `start` counts from the end, and searches towards the beginning.
int64_t find_occurrence(string_view text, string_view part, int64_t start, int64_t occurrence) {
  if (occurrence <= 0) throw ValueError("the occurrence to find must be positive");
  if (start == 0) return 0;
  if (start > 0) {
    std::size_t at = text.find(part, first_characters(text, start - 1).size());
    while (--occurrence > 0 && at != kNotFound) at = text.find(part, at + 1);
    return position_of(text, at);
  }
  std::size_t at = first_characters(text, count_characters(text) + start + 1).rfind(part);
  while (--occurrence > 0 && at != kNotFound) at = at == 0 ? kNotFound : text.rfind(part, at - 1);
  return position_of(text, at);
}

ExprPtr bind_instr(Call& call) {
  call.default_to(2, integer_literal(1));
  call.default_to(3, integer_literal(1));
  return call.result(kIntType,
                     per_row([](string_view text, string_view part, int64_t start, int64_t nth) {
                       return find_occurrence(text, part, start, nth);
                     }));
}

ExprPtr bind_affix(Call& call) {
  return call.result(kBooleanType, per_row([at_start = call.name == "STARTSWITH"](
                                               string_view text, string_view part) {
                       return at_start ? text.starts_with(part) : text.ends_with(part);
                     }));
}

/// The first byte, signed as in Java.
ExprPtr bind_ascii(Call& call) {
  return call.result(kIntType, per_row([wrap = IntegerWrap(TypeId::kTinyInt)](string_view text) {
                       return wrap(text.empty() ? 0 : static_cast<unsigned char>(text[0]));
                     }));
}

bool is_digits(string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_ascii_digit);
}
bool is_number(string_view text) { return parse_double(text).has_value(); }
bool is_letters(string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

/// NULL does not pass these tests.
template <bool (*Test)(string_view)>
ExprPtr bind_test(Call& call) {
  return call.apply(
      "IS TRUE", {call.result(kBooleanType, per_row([](string_view text) { return Test(text); }))});
}

/// The magnitude of Java's String.hashCode, which goes by UTF-16 units.
ExprPtr bind_hash_code(Call& call) {
  return call.result(kIntType, per_row([wrap = IntegerWrap(TypeId::kInt)](string_view text) {
                       std::uint32_t hash = 0;
                       for (; !text.empty(); text = skip_characters(text, 1)) {
                         char32_t code = first_code_point(text);
                         if (code > 0xFFFF) {
                           hash = (hash * 31) + 0xD7C0 + (code >> 10U);
                           code = 0xDC00 + (code & 0x3FFU);
                         }
                         hash = (hash * 31) + code;
                       }
                       return wrap(wrap(hash) < 0 ? 0 - hash : hash);
                     }));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"CHAR_LENGTH", "STRING", bind_length},
    {"CHARACTER_LENGTH", "STRING", bind_length},
    {"POSITION", "STRING, STRING, INTEGER?", bind_position},
    {"LOCATE", "STRING, STRING, INTEGER?", bind_position},
    {"INSTR", "STRING, STRING, INTEGER?, INTEGER?", bind_instr},
    {"STARTSWITH", "STRING or BYTES, STRING or BYTES", bind_affix},
    {"ENDSWITH", "STRING or BYTES, STRING or BYTES", bind_affix},
    {"ASCII", "STRING", bind_ascii},
    {"IS_DIGIT", "STRING", bind_test<is_digits>},
    {"IS_ALPHA", "STRING", bind_test<is_letters>},
    {"IS_DECIMAL", "STRING", bind_test<is_number>},
    {"HASH_CODE", "STRING", bind_hash_code},
});

}  // namespace

std::span<const Function> search_functions() { return kFunctions; }

}  // namespace weir::sql
