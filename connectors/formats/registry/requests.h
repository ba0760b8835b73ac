#pragma once

#include <optional>
#include <string>

#include "connectors/formats/registry/connection.h"
#include "connectors/formats/registry/framing.h"
#include "connectors/formats/registry/schemas.h"

/// One try of a call to Confluent's REST API, at one of the registry's URLs. It blocks, and throws
/// a TransientError for whatever looks like an outage. Messages continue "the registry: ...".
namespace weir::registry {

struct Endpoint {
  Connection& connection;
  const Settings& settings;
  const std::string& url;
};

/// Nothing only if the registry itself says that it has no such id.
std::optional<StoredSchema> fetch_schema(const Endpoint& endpoint, SchemaId id);

/// Registers the schema, or only looks it up if the settings say so.
SchemaId find_id(const Endpoint& endpoint, const OwnSchema& schema);

}  // namespace weir::registry
