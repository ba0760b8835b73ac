#include "connectors/formats/json/json_format.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/json/decoder.h"
#include "connectors/formats/json/encoder.h"
#include "connectors/formats/json/file_layout.h"
#include "connectors/formats/json/settings.h"

namespace weir::json {
namespace {

constexpr auto kFailOnMissingField = "fail-on-missing-field";
constexpr auto kIgnoreParseErrors = "ignore-parse-errors";
constexpr auto kTimestampStandard = "timestamp-format.standard";
constexpr auto kPlainDecimals = "encode.decimal-as-plain-number";
constexpr auto kOmitNullFields = "encode.ignore-null-fields";
constexpr auto kMapNullKeyMode = "map-null-key.mode";
constexpr auto kMapNullKeyLiteral = "map-null-key.literal";
constexpr auto kParserEnabled = "decode.json-parser.enabled";

void check_map_keys(const Field& column, const DataType& type) {
  if (!type.is_nested()) return;
  if (type.id == TypeId::kMap && !type.child(0).is_text()) {
    throw UsageError(fmt::format(
        "the 'json' format cannot carry column {}: the keys of a MAP must be text, not {}",
        quote(column.name), type.child(0).to_string()));
  }
  for (const Field& child : *type.children) check_map_keys(column, child.type);
}

void check_schema(const Schema& schema) {
  for (const Field& column : schema) check_map_keys(column, column.type);
}

Settings read_settings(const OptionReader& options) {
  using enum TimestampStandard;
  // Flink's choice of parser has nothing to act on.
  options.boolean(kParserEnabled);
  Settings settings{
      .fail_on_missing_field = options.boolean(kFailOnMissingField).value_or(false),
      .ignore_parse_errors = options.boolean(kIgnoreParseErrors).value_or(false),
      .plain_decimals = options.boolean(kPlainDecimals).value_or(true),
      .omit_null_fields = options.boolean(kOmitNullFields).value_or(false),
      .timestamps =
          options
              .choice<TimestampStandard>(kTimestampStandard, {{"SQL", kSql},
                                                              {"ISO-8601", kIso8601},
                                                              {"epoch-seconds", kEpochSeconds},
                                                              {"epoch-millis", kEpochMillis},
                                                              {"epoch-micros", kEpochMicros}})
              .value_or(kSql),
      .timestamps_key = options.full_key(kTimestampStandard),
      .null_keys = options
                       .choice<NullKeyMode>(kMapNullKeyMode, {{"FAIL", NullKeyMode::kFail},
                                                              {"DROP", NullKeyMode::kDrop},
                                                              {"LITERAL", NullKeyMode::kLiteral}})
                       .value_or(NullKeyMode::kFail),
      .null_keys_key = options.full_key(kMapNullKeyMode),
      .null_key_literal = options.text(kMapNullKeyLiteral).value_or("null")};
  if (settings.fail_on_missing_field && settings.ignore_parse_errors) {
    options.fail(kFailOnMissingField,
                 "cannot be true together with " + quote(options.full_key(kIgnoreParseErrors)));
  }
  return settings;
}

class JsonFormat final : public Format, public TextFormat {
 public:
  std::vector<std::string> option_keys() const override {
    return {kFailOnMissingField, kIgnoreParseErrors, kTimestampStandard, kPlainDecimals,
            kOmitNullFields,     kMapNullKeyMode,    kMapNullKeyLiteral, kParserEnabled};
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

  TextLayout plan_layout(const Schema& /*schema*/, const OptionReader& /*options*/) const override {
    return file_layout();
  }
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<JsonFormat>(); }

}  // namespace weir::json
