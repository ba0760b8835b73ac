#pragma once

#include <memory>
#include <optional>

#include "connectors/formats/registry/framing.h"
#include "connectors/formats/registry/schemas.h"
#include "connectors/formats/registry/settings.h"

namespace weir::registry {

/// A schema registry and a cache of its answers, shared by the subtasks of one table in a process.
/// No call blocks: a thread of its own, which starts with the first question, does the asking and
/// rides out outages for as long as somebody keeps repeating the question.
///
/// Once Settings::patience is used up, a call throws a TransientError. It throws a PermanentError
/// if the registry refuses. Neither says anything about a record.
class Client {
 public:
  explicit Client(Settings settings);
  ~Client();

  /// Nothing until the answer has come. That is null if the registry has no such schema.
  std::optional<std::shared_ptr<const StoredSchema>> schema_of(SchemaId id);

  /// For an EncoderFactory: throws FormatNotReady until the answer has come.
  SchemaId id_of(const OwnSchema& schema);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::registry
