#include "connectors/formats/debezium/event_reader.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::debezium {

/// Those of an object that mean something, in the outer envelope or in the event itself.
struct EventReader::Members {
  explicit Members(const Value& object) {
    object.for_each_member([this](std::string_view name, const Value& value) {
      if (name == "schema") schema = value;
      if (name == "payload") payload = value;
      if (name == "op") op = value;
      if (name == "before") before = value;
      if (name == "after") after = value;
      if (name == "source") source = value;
      if (name == "ts_ms") time = value;
    });
  }

  Value schema, payload, op, before, after, source, time;
};

namespace {

constexpr std::size_t kLargestKeptBytes = 4 << 20;
/// How JsonConverter begins a message with a schema.
constexpr std::string_view kSchemaLabel = R"({"schema":)";
constexpr std::string_view kAbridgedHead = R"({"schema":{})";

template <typename... Arguments>
std::unexpected<std::string> fault(fmt::format_string<Arguments...> text, Arguments&&... values) {
  return std::unexpected(fmt::format(text, std::forward<Arguments>(values)...));
}

std::unexpected<std::string> refuse_op(const Value& op) {
  if (!op) {
    return fault(
        "it has no 'op', so it is not a change event. Rows that Debezium's ExtractNewRecordState "
        "has flattened need the format 'json'");
  }
  if (op.content() == "t") {
    return fault(
        "it truncates the table, and does not say which rows that takes away. To leave such "
        "events out, add 't' to the connector's 'skipped.operations'");
  }
  if (op.content() == "m") {
    return fault(
        "it is a logical decoding message, and no change to a row. Debezium keeps those in a topic "
        "of their own, whose name ends in '.message'");
  }
  return fault(R"(its 'op' is {}, and not "c", "r", "u" or "d")", op.excerpt());
}

}  // namespace

std::expected<Value, std::string> EventReader::parse(std::string_view message) {
  if (message.size() > json::kMaxMessageBytes) {
    return fault("the message has {}, and JSON may have at most {} MiB",
                 count_of(message.size(), "byte"), json::kMaxMessageBytes >> 20);
  }
  if (std::exchange(is_oversized_, message.size() > kLargestKeptBytes)) {
    document_ = std::make_unique<Document>();
  }
  // A schema is most of its message, and seldom changes.
  const std::string_view text = json::skip_preamble(message);
  is_abridged_ = !schema_.empty() && text.starts_with(kSchemaLabel) &&
                 text.substr(kSchemaLabel.size()).starts_with(schema_);
  Value root = is_abridged_ ? document_->parse(kAbridgedHead,
                                               text.substr(kSchemaLabel.size() + schema_.size()))
                            : document_->parse(text);
  if (root) return root;

  is_abridged_ = false;
  if (std::optional<std::string> error = json::find_syntax_error(message)) {
    return std::unexpected(std::move(*error));
  }
  root = document_->parse(json::escape_control_characters(text));
  if (!root) return fault("invalid JSON");
  return root;
}

std::expected<Event, std::string> EventReader::read(const Value& value) {
  if (!value.is_object()) return fault("expected a JSON object, but found {}", value.excerpt());
  const Members outer(value);
  std::expected<Event, std::string> event = open(outer);
  if (event) note_schema(value, outer.schema, *event);
  return event;
}

std::expected<Event, std::string> EventReader::open(const Members& outer) const {
  if (settings_.has_schema && !outer.payload && outer.op) {
    return fault("the event has no 'schema' and 'payload' around it; set {} to 'false'",
                 quote(settings_.has_schema_key));
  }
  if (!settings_.has_schema && outer.payload && !outer.op) {
    return fault("the event is inside a 'payload', beside its schema; set {} to 'true'",
                 quote(settings_.has_schema_key));
  }
  // Some converters wrap a tombstone too.
  if (settings_.has_schema && outer.payload && outer.payload.is_null()) return Event();

  const Members inner = settings_.has_schema ? Members(outer.payload) : outer;
  const std::string_view op = inner.op.content();
  const bool takes_back = op == "u" || op == "d";
  const bool adds = op == "u" || op == "c" || op == "r";
  if (!takes_back && !adds) return refuse_op(inner.op);
  if (takes_back && inner.before.is_null()) {
    return fault(
        "the 'before' of this {} is null, so the old row is unknown. If it comes from PostgreSQL, "
        "set the table's REPLICA IDENTITY to FULL",
        adds ? "update" : "delete");
  }
  if (takes_back && !inner.before.is_object()) {
    return fault("its 'before' is {}, and not an object", inner.before.excerpt());
  }
  if (adds && !inner.after.is_object()) {
    return fault("its 'after' is {}, and not an object", inner.after.excerpt());
  }
  return Event{.before = takes_back ? inner.before : Value(),
               .after = adds ? inner.after : Value(),
               .source = inner.source,
               .time = inner.time};
}

void EventReader::note_schema(const Value& root, const Value& schema, Event& event) {
  const std::string_view text = schema.is_object() ? schema.text() : "";
  const bool is_stand_in = is_abridged_ && text.data() == root.text().data() + kSchemaLabel.size();
  if (!is_stand_in && text != schema_) {
    schema_ = text;
    event.new_schema = schema;
  }
  event.schema = schema_;
}

}  // namespace weir::debezium
