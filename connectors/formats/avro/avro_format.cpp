#include "connectors/formats/avro/avro_format.h"

#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/formats/avro/decoder.h"
#include "connectors/formats/avro/derived_schema.h"
#include "connectors/formats/avro/encoder.h"
#include "connectors/formats/avro/schema_parser.h"
#include "runtime/table/binary_format.h"

namespace weir::avro {
namespace {

constexpr auto kSchema = "schema";
constexpr auto kOldSchema = "schema-registry.schema";
constexpr auto kLegacyTimestamps = "timestamp_mapping.legacy";
constexpr auto kEncoding = "encoding";
constexpr auto kCodec = "codec";

struct TableSchema {
  std::string text;
  std::shared_ptr<const AvroSchema> parsed;
};

std::optional<TableSchema> given_schema(const OptionReader& options) {
  if (options.has(kSchema) && options.has(kOldSchema)) {
    options.fail(kOldSchema, "cannot be set together with " + quote(options.full_key(kSchema)));
  }
  const char* key = options.has(kOldSchema) ? kOldSchema : kSchema;
  if (!options.has(key)) return std::nullopt;
  std::string text = options.required(key);
  auto parsed = parse_schema(text);
  if (!parsed) options.fail(key, "is not an Avro schema: " + parsed.error());
  if (const std::optional<std::string>& field = (*parsed)->field_with_bad_default) {
    options.fail(key, "gives field " + quote(*field) + " a default that does not suit its type");
  }
  return TableSchema{std::move(text), std::move(*parsed)};
}

/// The one in the options, or else one that follows the columns.
TableSchema schema_of(const Schema& columns, const OptionReader& options, bool is_published) {
  const bool legacy_timestamps = options.boolean(kLegacyTimestamps).value_or(true);
  if (std::optional<TableSchema> given = given_schema(options)) return std::move(*given);
  std::string text = derive_schema(columns, {legacy_timestamps, is_published});
  auto parsed = parse_schema(text);
  if (!parsed) throw UsageError("the table has no Avro schema: " + parsed.error());
  return {std::move(text), std::move(*parsed)};
}

class BareFormat final : public BinaryFormat {
 public:
  std::vector<std::string> option_keys() const override {
    return {kSchema, kLegacyTimestamps, kEncoding, kCodec};
  }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    return plan_bare_decoder({schema, wanted}, checked_schema(schema, options));
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    return [plan = std::make_shared<const WritePlan>(plan_writing(
                schema, checked_schema(schema, options)))] { return make_encoder(plan, {}); };
  }

 private:
  static std::shared_ptr<const AvroSchema> checked_schema(const Schema& columns,
                                                          const OptionReader& options) {
    if (!equals_ignore_case(options.text(kEncoding).value_or("binary"), "binary")) {
      options.fail(kEncoding, "must be 'binary'; Weir does not have Avro's JSON encoding");
    }
    return schema_of(columns, options, /*is_published=*/false).parsed;
  }
};

class ConfluentFormat final : public BinaryFormat {
 public:
  std::vector<std::string> option_keys() const override {
    std::vector<std::string> keys = registry::option_keys();
    keys.insert(keys.end(), {kSchema, kOldSchema, kLegacyTimestamps});
    return keys;
  }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    const std::optional<TableSchema> reader = given_schema(options);
    // Refuses now the types that no message could fill.
    if (!reader) derive_schema(schema, {});
    return plan_framed_decoder(
        {schema, wanted}, reader ? reader->parsed : nullptr,
        std::make_shared<registry::Client>(registry::read_settings(options)));
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    auto client = std::make_shared<registry::Client>(registry::read_settings(options));
    TableSchema own = schema_of(schema, options, /*is_published=*/true);
    return [client = std::move(client),
            plan = std::make_shared<const WritePlan>(plan_writing(schema, own.parsed)),
            entry = registry::OwnSchema{registry::read_subject(options), "AVRO", own.text}] {
      return make_encoder(plan, client->id_of(entry));
    };
  }
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<BareFormat>(); }

std::unique_ptr<const Format> make_confluent_format() {
  return std::make_unique<ConfluentFormat>();
}

}  // namespace weir::avro
