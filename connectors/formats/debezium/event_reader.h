#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "connectors/formats/debezium/document.h"
#include "connectors/formats/debezium/settings.h"

namespace weir::debezium {

/// One change to a table.
struct Event {
  /// The row that it takes back and the row that it adds: each an object, or absent.
  Value before;
  Value after;
  /// Its 'source' and its 'ts_ms'.
  Value source;
  Value time;
  /// The text of its schema, which is an object; empty if it has none.
  std::string_view schema;
  /// Set, perhaps to an absent value, if the last event's schema was another.
  std::optional<Value> new_schema;
};

/// Takes the envelope off messages.
class EventReader {
 public:
  explicit EventReader(Settings settings) : settings_(std::move(settings)) {}

  /// The JSON in a message, which is good until the next call; or why there is none.
  std::expected<Value, std::string> parse(std::string_view message);
  /// The event in that value or in one of its elements, good until the next; or why it is none.
  std::expected<Event, std::string> read(const Value& value);

 private:
  struct Members;

  std::expected<Event, std::string> open(const Members& outer) const;
  void note_schema(const Value& root, const Value& schema, Event& event);

  const Settings settings_;
  std::unique_ptr<Document> document_ = std::make_unique<Document>();
  /// Whether the document holds a message for which its buffers are not worth keeping.
  bool is_oversized_ = false;
  /// That of the last event.
  std::string schema_;
  /// Whether the document has a stand-in for that schema.
  bool is_abridged_ = false;
};

}  // namespace weir::debezium
