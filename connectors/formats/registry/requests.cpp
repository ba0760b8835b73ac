#include "connectors/formats/registry/requests.h"

#include <cstdint>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace weir::registry {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostReferences = 500;

/// A reply that is a success, or the registry's own word that something is not there.
class Answer {
 public:
  Answer(const Endpoint& endpoint, const std::string& path, const std::string& body = "") {
    const Reply reply = endpoint.connection.send(endpoint.url + path, body);
    json_ = Json::parse(reply.body, nullptr, false);
    const auto code = json_.find("error_code");
    const bool is_registry = code != json_.end() && code->is_number_integer();
    // A proxy's 404, or one for a wrong path, has no such code.
    is_missing_ = reply.status == 404 && is_registry && code->get<std::int64_t>() / 100 == 404;
    if (is_missing_ || reply.status == 200) return;

    std::string cause = fmt::format("it answers with status {}", reply.status);
    const std::string& prefix = endpoint.settings.option_prefix;
    // The text is left out, since careless servers repeat what they were sent.
    if (reply.status == 401 || reply.status == 403) {
      throw PermanentError(fmt::format(
          "{0}, so it {1}; see '{2}basic-auth.user-info' or '{2}bearer-auth.token'", cause,
          reply.status == 401 ? "wants a login that it knows" : "does not allow that", prefix));
    }
    if (const auto message = json_.find("message");
        message != json_.end() && message->is_string()) {
      cause += ": " + quote(message->get_ref<const std::string&>(), 1000);
    }
    // A proxy answers 404 while no registry stands behind it.
    if (reply.status >= 500 || reply.status == 408 || reply.status == 429 ||
        (reply.status == 404 && !is_registry)) {
      throw TransientError(cause);
    }
    if (reply.status == 404 || reply.status / 100 == 3) {
      cause += fmt::format("; check '{}url'", prefix);
    }
    throw PermanentError(cause);
  }

  bool is_missing() const { return is_missing_; }
  const Json& json() const { return json_; }

 private:
  Json json_;
  bool is_missing_ = false;
};

[[noreturn]] void fail_for_lack_of(const char* field) {
  throw TransientError(
      fmt::format("its answer has no '{}', so this may not be a schema registry", field));
}

std::string text_in(const Json& object, const char* field) {
  const auto found = object.find(field);
  if (found == object.end() || !found->is_string()) fail_for_lack_of(field);
  return found->get<std::string>();
}

std::int32_t number_in(const Json& object, const char* field) {
  const auto found = object.find(field);
  if (found == object.end() || !found->is_number_integer() ||
      !std::in_range<std::int32_t>(found->get<std::int64_t>())) {
    fail_for_lack_of(field);
  }
  return found->get<std::int32_t>();
}

void add_references(const Endpoint& endpoint, const Json& schema, std::set<std::string>& visited,
                    std::vector<std::string>& texts) {
  const auto references = schema.find("references");
  if (references == schema.end() || !references->is_array()) return;
  for (const Json& reference : *references) {
    const std::string subject = text_in(reference, "subject");
    const std::int32_t version = number_in(reference, "version");
    const std::string path =
        fmt::format("/subjects/{}/versions/{}?deleted=true", path_segment(subject), version);
    if (!visited.insert(path).second) continue;
    if (visited.size() > kMostReferences) {
      throw PermanentError(fmt::format("it refers to more than {} others", kMostReferences));
    }
    const Answer answer(endpoint, path);
    if (answer.is_missing()) {
      throw PermanentError(fmt::format("it refers to version {} of subject {}, which is not there",
                                       version, quote(subject)));
    }
    add_references(endpoint, answer.json(), visited, texts);
    texts.push_back(text_in(answer.json(), "schema"));
  }
}

/// Gives the number in `field` of the schema's entry: its "id" or its "version".
std::int32_t submit(const Endpoint& endpoint, const OwnSchema& schema, const char* field) {
  Json request{{"schema", schema.text}};
  // Registries from before there were other types refuse this field.
  if (schema.type != "AVRO") request["schemaType"] = schema.type;
  for (const OwnSchema& import : schema.imports) {
    request["references"].push_back({{"name", import.name},
                                     {"subject", import.subject},
                                     {"version", submit(endpoint, import, "version")}});
  }
  const std::string body = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string path = "/subjects/" + path_segment(schema.subject);
  if (endpoint.settings.registers_schemas) {
    const Answer registered(endpoint, path + "/versions", body);
    if (field == std::string_view("id")) return number_in(registered.json(), field);
  }
  const Answer found(endpoint, path, body);
  if (!found.is_missing()) return number_in(found.json(), field);
  if (endpoint.settings.registers_schemas) throw TransientError("it has lost a new schema");
  throw PermanentError(fmt::format(
      "subject {} does not have it, and '{}auto.register.schemas' is false. The schema is {}",
      quote(schema.subject), endpoint.settings.option_prefix, quote(schema.text, 10'000)));
}

}  // namespace

std::optional<StoredSchema> fetch_schema(const Endpoint& endpoint, SchemaId id) {
  const Answer answer(endpoint, fmt::format("/schemas/ids/{}", id));
  if (answer.is_missing()) return std::nullopt;
  const Json& json = answer.json();
  const bool has_type = json.contains("schemaType") && json.at("schemaType").is_string();
  StoredSchema schema{.type = has_type ? text_in(json, "schemaType") : "AVRO",
                      .text = text_in(json, "schema")};
  std::set<std::string> visited;
  add_references(endpoint, json, visited, schema.references);
  return schema;
}

SchemaId find_id(const Endpoint& endpoint, const OwnSchema& schema) {
  return submit(endpoint, schema, "id");
}

}  // namespace weir::registry
