#include "connectors/formats/protobuf/protobuf_format.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "connectors/formats/json/base64.h"
#include "connectors/formats/protobuf/decoder.h"
#include "connectors/formats/protobuf/encoder.h"
#include "connectors/formats/protobuf/framing.h"
#include "connectors/formats/registry/client.h"
#include "runtime/table/binary_format.h"

namespace weir::protobuf {
namespace {

/// A file counts once for each chain of imports that leads to it.
constexpr std::size_t kMostRegisteredFiles = 2'000;

std::optional<registry::SchemaId> fixed_id(const OptionReader& options) {
  return options.integer(kSchemaId, 0, std::numeric_limits<registry::SchemaId>::max());
}

Settings read_settings(const OptionReader& options) {
  const bool has_registry = registry::has_url(options);
  const bool implies_frame = fixed_id(options) || has_registry;
  Settings settings{
      .ignore_parse_errors = options.boolean(kIgnoreParseErrors).value_or(false),
      .read_defaults = options.boolean(kReadDefaults).value_or(false),
      .is_framed = options.choice<bool>(kFraming, {{"none", false}, {"confluent", true}})
                       .value_or(implies_frame),
      .null_string = options.text(kNullString).value_or(""),
      .option_prefix = options.full_key("")};
  if (implies_frame && !settings.is_framed) {
    options.fail(kFraming, "cannot be 'none' with a schema registry or a schema id");
  }
  if (find_invalid_utf8(settings.null_string)) options.fail(kNullString, "is not valid UTF-8");
  for (const std::string& key : registry::option_keys()) {
    // The Kafka connector fills in a subject.
    if (has_registry || !options.has(key) || key == "subject") continue;
    options.fail(key, "needs a schema registry, in " + settings.quoted("url"));
  }
  return settings;
}

WritersSchema examine(const registry::StoredSchema* stored) {
  if (stored == nullptr) return {.fault = "the registry does not have"};
  if (stored->type != "PROTOBUF") {
    return {.fault = fmt::format("is of type {} and not Protobuf", quote(stored->type, 20))};
  }
  // A registry may return a schema as it was given, which for many clients is a descriptor.
  ByteBuffer descriptor;
  if (!json::append_from_base64(descriptor, stored->text))
    return {.places = places_in_text(stored->text)};
  std::optional<TypePlaces> places = places_in_descriptor(descriptor.view());
  if (!places) return {.fault = "cannot be parsed"};
  return {.places = std::move(*places)};
}

/// Null if the table names no registry.
std::shared_ptr<registry::Client> client_for(const OptionReader& options) {
  if (!registry::has_url(options)) return nullptr;
  return std::make_shared<registry::Client>(registry::read_settings(options));
}

/// As Confluent's clients register a file: its descriptor in base64, and each import under a
/// subject of the import's name. `count` grows by the number of files.
registry::OwnSchema registered_form(const SchemaFile& file, const Definition& definition,
                                    const OptionReader& options, std::size_t& count) {
  if (++count > kMostRegisteredFiles) {
    options.fail(kSchemaId, fmt::format("is needed, as the schema has more than {} imports, direct "
                                        "or not, which are too many to register",
                                        kMostRegisteredFiles));
  }
  ByteBuffer text;
  json::append_base64(text, file.descriptor);
  registry::OwnSchema schema{.subject = file.name,
                             .type = "PROTOBUF",
                             .text = std::string(text.view()),
                             .name = file.name};
  for (const std::string& name : file.imports) {
    const SchemaFile& import = *std::ranges::find(definition.files, name, &SchemaFile::name);
    schema.imports.push_back(registered_form(import, definition, options, count));
  }
  return schema;
}

/// Gives the bytes that go before each message. Throws FormatNotReady.
std::function<std::string()> plan_frame(const Definition& definition, const Settings& settings,
                                        const OptionReader& options) {
  if (!settings.is_framed) return [] { return std::string(); };
  const std::shared_ptr<registry::Client> client = client_for(options);
  if (const std::optional<registry::SchemaId> id = fixed_id(options)) {
    return [frame = frame_for(*id, definition.place)] { return frame; };
  }
  if (!client) {
    options.fail(kFraming,
                 fmt::format("is 'confluent', so a sink needs a schema registry in {}, or "
                             "the id of its schema in {}",
                             settings.quoted("url"), settings.quoted(kSchemaId)));
  }
  std::size_t count = 0;
  registry::OwnSchema schema = registered_form(definition.files.back(), definition, options, count);
  schema.subject = registry::read_subject(options);
  return [client, schema = std::move(schema), place = definition.place] {
    return frame_for(client->id_of(schema), place);
  };
}

class ProtobufFormat final : public BinaryFormat {
 public:
  std::vector<std::string> option_keys() const override {
    std::vector<std::string> keys = registry::option_keys();
    keys.insert(keys.end(), {kSchemaFile, kImportPaths, kMessageName, kIgnoreParseErrors,
                             kReadDefaults, kNullString, kFraming, kSchemaId});
    return keys;
  }

  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    const Settings settings = read_settings(options);
    SchemaLookup lookup;
    if (const std::shared_ptr<registry::Client> client = client_for(options)) {
      lookup = [client](registry::SchemaId id) {
        return client->schema_of(id).transform(
            [](const auto& stored) { return examine(stored.get()); });
      };
    }
    const auto mapping = map_columns(schema, load_definition(options), Direction::kRead);
    return [mapping, wanted, settings, lookup] {
      return make_decoder(mapping, wanted, settings, lookup);
    };
  }

  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    const Settings settings = read_settings(options);
    const auto mapping = map_columns(schema, load_definition(options), Direction::kWrite);
    return [mapping, settings, frame = plan_frame(*mapping->definition, settings, options)] {
      return make_encoder(mapping, settings, frame());
    };
  }
};

}  // namespace

std::unique_ptr<const Format> make_format() { return std::make_unique<ProtobufFormat>(); }

}  // namespace weir::protobuf
