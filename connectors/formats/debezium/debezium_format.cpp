#include "connectors/formats/debezium/debezium_format.h"

#include <utility>

#include "base/text.h"
#include "connectors/formats/debezium/decoder.h"
#include "connectors/formats/debezium/encoder.h"
#include "connectors/formats/debezium/metadata.h"
#include "connectors/formats/json/file_layout.h"
#include "connectors/formats/json/json_format.h"
#include "runtime/table/changelog_format.h"

namespace weir::debezium {
namespace {

constexpr auto kSchemaInclude = "schema-include";
constexpr auto kTimestampStandard = "timestamp-format.standard";

/// `json` has checked the options that it shares.
Settings read_settings(const OptionReader& options) {
  using enum json::TimestampStandard;
  const std::string standard = to_lower(trim(options.text(kTimestampStandard).value_or("")));
  Settings settings{
      .has_schema = options.boolean(kSchemaInclude).value_or(false),
      .has_schema_key = options.full_key(kSchemaInclude),
      .ignore_parse_errors = options.boolean("ignore-parse-errors").value_or(false),
      .omit_null_fields = options.boolean("encode.ignore-null-fields").value_or(false),
      .timestamps_key = options.full_key(kTimestampStandard)};
  if (standard == "epoch-seconds") settings.timestamps = kEpochSeconds;
  if (standard == "epoch-millis") settings.timestamps = kEpochMillis;
  if (standard == "epoch-micros") settings.timestamps = kEpochMicros;
  return settings;
}

class DebeziumFormat final : public ChangelogFormat, public TextFormat {
 public:
  std::vector<std::string> option_keys() const override {
    std::vector<std::string> keys = json_->option_keys();
    keys.emplace_back(kSchemaInclude);
    return keys;
  }

  Schema metadata() const override { return metadata_schema(); }
  bool is_steady(const std::string& metadata_key) const override {
    return names_the_table(metadata_key);
  }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    DecoderPlan plan;
    std::vector<std::size_t> in_rows;
    for (const std::size_t field : wanted) {
      plan.is_metadata.push_back(field >= schema.size());
      if (plan.is_metadata.back()) {
        plan.metadata.push_back(field - schema.size());
      } else {
        in_rows.push_back(field);
        plan.fields.push_back(schema[field]);
      }
    }
    plan.make_row_decoder = json_->plan_decoder(schema, in_rows, options);
    plan.settings = read_settings(options);
    return [plan = std::move(plan)] { return make_decoder(plan); };
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    const EncoderFactory make_row_encoder = json_->plan_encoder(schema, options);
    return [make_row_encoder, schema, settings = read_settings(options)] {
      return make_encoder(make_row_encoder(), schema, settings);
    };
  }

  TextLayout plan_layout(const Schema& /*schema*/, const OptionReader& /*options*/) const override {
    return json::file_layout();
  }

 private:
  std::unique_ptr<const Format> json_ = json::make_format();
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<DebeziumFormat>(); }

}  // namespace weir::debezium
