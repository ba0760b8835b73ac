#include "connectors/formats/csv/csv_format.h"

#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/csv/decoder.h"
#include "connectors/formats/csv/encoder.h"
#include "connectors/formats/csv/header.h"
#include "connectors/formats/csv/splitter.h"
#include "connectors/formats/raw/charset.h"
#include "runtime/table/text_format.h"

namespace weir::csv {
namespace {

constexpr auto kDelimiter = "field-delimiter";
constexpr auto kElementDelimiter = "array-element-delimiter";
constexpr auto kQuote = "quote-character";
constexpr auto kDisableQuote = "disable-quote-character";
constexpr auto kEscape = "escape-character";
constexpr auto kNullLiteral = "null-literal";
constexpr auto kAllowComments = "allow-comments";
constexpr auto kIgnoreParseErrors = "ignore-parse-errors";
constexpr auto kScientific = "write-bigdecimal-in-scientific-notation";
constexpr auto kTrimSpaces = "trim-spaces";
constexpr auto kIgnoreExtra = "ignore-trailing-unmappable";
constexpr auto kAllowTrailing = "allow-trailing-comma";
constexpr auto kFailOnMissing = "fail-on-missing-columns";
constexpr auto kEmptyIsNull = "empty-string-as-null";
/// Only the connector for files admits it.
constexpr auto kIgnoreFirstLine = "ignore-first-line";

/// What one of Java's escapes, such as `\t` or `\u0001`, stands for. Other text stays.
std::string unescaped(const std::string& text) {
  if (text.size() < 2 || text[0] != '\\') return text;
  constexpr std::string_view kLetters = "tnrbf\\'\"";
  constexpr std::string_view kMeanings = "\t\n\r\b\f\\'\"";
  if (const std::size_t letter = kLetters.find(text[1]);
      text.size() == 2 && letter != std::string_view::npos) {
    return {kMeanings[letter]};
  }
  const bool is_hex = text[1] == 'u' && text.size() == 6;
  const char* const end = text.data() + text.size();
  std::uint16_t code = 0;
  const auto parsed = std::from_chars(text.data() + (is_hex ? 2 : 1), end, code, is_hex ? 16 : 8);
  if (parsed.ec != std::errc() || parsed.ptr != end) return text;
  const std::string unit = {static_cast<char>(code >> 8), static_cast<char>(code)};
  ByteBuffer character;
  if (raw::append_as_utf8(character, unit, raw::Charset::kUtf16Be)) return text;
  return std::string(character.view());
}

std::string character(const OptionReader& options, std::string_view key, std::string otherwise) {
  if (!options.has(key)) return otherwise;
  std::string text = unescaped(*options.text(key));
  if (text.empty() || utf8_character_length(text) != text.size()) {
    options.fail(key, "must be one character, not " + quote(*options.text(key)));
  }
  if (key != kElementDelimiter && (text == "\n" || text == "\r")) {
    options.fail(key, "cannot be a line break");
  }
  return text;
}

Settings read_settings(const OptionReader& options) {
  const bool has_quotes = !options.boolean(kDisableQuote).value_or(false);
  if (!has_quotes && options.has(kQuote)) {
    options.fail(kQuote, "cannot be set together with " + quote(options.full_key(kDisableQuote)));
  }
  Settings settings{.delimiter = character(options, kDelimiter, ","),
                    .element_delimiter = character(options, kElementDelimiter, ";"),
                    .quote = character(options, kQuote, has_quotes ? "\"" : ""),
                    .escape = character(options, kEscape, ""),
                    .null_literal = options.text(kNullLiteral),
                    .allow_comments = options.boolean(kAllowComments).value_or(false),
                    .ignore_parse_errors = options.boolean(kIgnoreParseErrors).value_or(false),
                    .scientific_decimals = options.boolean(kScientific).value_or(false),
                    .trim_spaces = options.boolean(kTrimSpaces).value_or(false),
                    .ignore_extra_cells = options.boolean(kIgnoreExtra).value_or(false),
                    .allow_trailing_delimiter = options.boolean(kAllowTrailing).value_or(true),
                    .fail_on_missing_cells = options.boolean(kFailOnMissing).value_or(false),
                    .empty_is_null = options.boolean(kEmptyIsNull).value_or(false)};
  if (settings.delimiter == settings.quote || settings.delimiter == settings.escape) {
    const auto* other = settings.delimiter == settings.quote ? kQuote : kEscape;
    options.fail(options.has(other) ? other : kDelimiter,
                 "makes " + quote(settings.delimiter) + " both the delimiter and the " +
                     (settings.delimiter == settings.quote ? "quote" : "escape character"));
  }
  // A quote is escaped by a quote in any case.
  if (settings.escape == settings.quote) settings.escape.clear();
  return settings;
}

void check_schema(const Schema& schema) {
  for (const Field& column : schema) {
    if (!column.type.is_nested()) continue;
    bool fits = column.type.id != TypeId::kMap;
    for (const Field& child : *column.type.children) fits = fits && !child.type.is_nested();
    if (fits) continue;
    throw UsageError("the 'csv' format cannot carry column " + quote(column.name) + ", which is " +
                     column.type.to_string() +
                     ": a cell holds a scalar, or an ARRAY or a ROW of scalars");
  }
}

class CsvFormat final : public Format, public TextFormat {
 public:
  std::vector<std::string> option_keys() const override {
    return {kDelimiter,   kElementDelimiter, kQuote,         kDisableQuote, kEscape,
            kNullLiteral, kAllowComments,    kScientific,    kTrimSpaces,   kIgnoreParseErrors,
            kIgnoreExtra, kAllowTrailing,    kFailOnMissing, kEmptyIsNull};
  }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    check_schema(schema);
    return [schema, wanted, settings = read_settings(options)] {
      return make_decoder(schema, wanted, settings);
    };
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    check_schema(schema);
    return [schema, settings = read_settings(options)] { return make_encoder(schema, settings); };
  }

  TextLayout plan_layout(const Schema& schema, const OptionReader& options) const override {
    const Settings settings = read_settings(options);
    const auto headers =
        std::make_shared<HeaderFinder>(schema, settings, options.boolean(kIgnoreFirstLine));
    // For a table of one column, white space is a value.
    std::string blanks = schema.size() > 1 ? " \t" : "";
    std::erase(blanks, settings.delimiter[0]);
    return {.find_end = [settings](std::string_view text,
                                   bool is_all) { return find_row_end(text, is_all, settings); },
            .count_header =
                [headers](std::span<const std::string_view> lines, const std::string& file) {
                  return headers->count_header(lines, file);
                },
            .blanks = std::move(blanks),
            .is_utf8 = true,
            .may_span_lines = true};
  }
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<CsvFormat>(); }

}  // namespace weir::csv
