#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "connectors/formats/protobuf/definition.h"
#include "connectors/formats/protobuf/settings.h"
#include "connectors/formats/protobuf/type_places.h"
#include "connectors/formats/registry/framing.h"

/// Confluent's frame for Protobuf: that of registry/framing.h, and then the place of the message's
/// type in its schema, as a count and that many indexes. A lone zero stands for the first type.
namespace weir::protobuf {

std::string frame_for(registry::SchemaId id, const TypePlace& place);

/// What a reader needs of the schema that a frame names.
struct WritersSchema {
  TypePlaces places;
  /// Why it cannot be used, if it cannot. Continues "the frame names schema 7, which ...".
  std::string fault;
};

/// Asks a registry, and gives nothing until the answer has come.
using SchemaLookup = std::function<std::optional<WritersSchema>(registry::SchemaId)>;

/// Takes the frames off one subtask's messages. Fields are found by their numbers, so the writer's
/// schema is needed only to tell that a message has the table's type. Without a registry, the
/// table's own file stands in for it.
class FrameReader {
 public:
  /// `definition` and `settings` must outlive it. `lookup` is empty if there is no registry.
  FrameReader(const Definition& definition, const Settings& settings, SchemaLookup lookup);

  /// Fetches the schemas of a batch. Throws FormatNotReady, and whatever the lookup throws.
  void prepare(std::span<const std::string_view> messages);

  /// For a message of the batch that was last prepared. Throws BadMessage and WireError.
  std::string_view body_of(std::string_view message) {
    if (!settings_.is_framed) {
      if (message.starts_with('\0')) reject_frame();
      return message;
    }
    if (!has_last_frame(message)) last_frame_ = checked_frame(message);
    return message.substr(last_frame_.size());
  }

 private:
  /// No frame is the start of another.
  bool has_last_frame(std::string_view message) const {
    return !last_frame_.empty() && message.starts_with(last_frame_);
  }
  std::string_view checked_frame(std::string_view message) const;
  void check_type(registry::SchemaId id, const TypePlace& place) const;
  [[noreturn]] void reject_frame() const;

  const Definition& definition_;
  const Settings& settings_;
  const SchemaLookup lookup_;
  std::map<registry::SchemaId, WritersSchema> schemas_;
  /// Whether prepare() has yet to succeed for the present batch.
  bool is_waiting_ = false;
  /// The last that was good.
  std::string last_frame_;
};

}  // namespace weir::protobuf
