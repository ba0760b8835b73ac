#include "connectors/formats/protobuf/framing.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/formats/protobuf/bad_message.h"
#include "connectors/formats/protobuf/wire.h"
#include "runtime/table/format_waits.h"

namespace weir::protobuf {
namespace {

constexpr std::size_t kMostSchemas = 1'000;

TypePlace read_place(WireReader& reader) {
  const auto next = [&] { return from_zigzag(reader.number(WireType::kVarint)); };
  const char* const start = reader.position();
  const std::int64_t count = next();
  if (count == 0) return {0};
  if (count < 0 || count > kMaxTypeNesting) {
    throw WireError(start, fmt::format("the frame cannot have {} message indexes", count));
  }
  TypePlace place(count);
  for (std::int64_t& index : place) index = next();
  return place;
}

}  // namespace

std::string frame_for(registry::SchemaId id, const TypePlace& place) {
  ByteBuffer frame;
  registry::append_frame(id, frame);
  if (place == TypePlace{0}) {
    frame.push_back(0);
  } else {
    append_varint(to_zigzag(std::ssize(place)), frame);
    for (const std::int64_t index : place) append_varint(to_zigzag(index), frame);
  }
  return std::string(frame.view());
}

FrameReader::FrameReader(const Definition& definition, const Settings& settings,
                         SchemaLookup lookup)
    : definition_(definition), settings_(settings), lookup_(std::move(lookup)) {}

void FrameReader::prepare(std::span<const std::string_view> messages) {
  if (!lookup_) return;
  if (!is_waiting_) {
    // An id that the registry lacked may be there by now.
    std::erase_if(schemas_, [](const auto& entry) { return !entry.second.fault.empty(); });
    if (schemas_.size() > kMostSchemas) {
      schemas_.clear();
      last_frame_.clear();
    }
  }
  is_waiting_ = false;
  std::optional<registry::SchemaId> last;
  for (const std::string_view message : messages) {
    const std::optional<registry::SchemaId> id = registry::read_frame(message);
    if (!id || std::exchange(last, id) == id || schemas_.contains(*id)) continue;
    // All are asked for at once, so that their waits overlap.
    if (std::optional<WritersSchema> schema = lookup_(*id)) {
      schemas_.emplace(*id, std::move(*schema));
    } else {
      is_waiting_ = true;
    }
  }
  if (is_waiting_) throw FormatNotReady();
}

std::string_view FrameReader::checked_frame(std::string_view message) const {
  if (!message.empty() && message.front() != 0) {
    throw BadMessage(
        fmt::format("the magic byte is 0x{:02X} and not 0, so the message lacks Confluent's frame; "
                    "plain Protobuf needs {} = 'none'",
                    static_cast<std::uint8_t>(message.front()), settings_.quoted(kFraming)));
  }
  if (message.size() <= registry::kFrameSize) {
    throw BadMessage(fmt::format("the message has {}, too few for Confluent's frame",
                                 count_of(message.size(), "byte")));
  }
  WireReader reader(message.substr(registry::kFrameSize));
  check_type(registry::read_frame(message).value(), read_place(reader));
  return {message.data(), reader.position()};
}

void FrameReader::check_type(registry::SchemaId id, const TypePlace& place) const {
  const WritersSchema* const schema = lookup_ ? &schemas_.at(id) : nullptr;
  if (schema != nullptr && !schema->fault.empty()) {
    throw BadMessage(fmt::format("the frame names schema {}, which {}", id, schema->fault));
  }
  const auto [first, end] =
      (schema != nullptr ? schema->places : definition_.places).equal_range(place);
  for (auto each = first; each != end; ++each) {
    if (each->second == definition_.name_in_package) return;
  }
  const std::string found = first == end ? "no type" : quote(first->second);
  const std::string cause = fmt::format("the frame's message indexes {} name {}", place, found);
  const std::string expected = quote(definition_.name_in_package);
  if (schema != nullptr) {
    throw BadMessage(fmt::format("{} in schema {}, and the table reads {}", cause, id, expected));
  }
  throw BadMessage(
      fmt::format("{} in {}, and the table reads {}. If the producer's file has its types in "
                  "another order, name the schema registry in {}",
                  cause, settings_.quoted(kSchemaFile), expected, settings_.quoted("url")));
}

void FrameReader::reject_frame() const {
  throw BadMessage(
      fmt::format("the message starts with a zero byte, which Protobuf never does; Confluent's "
                  "frame needs {} = 'confluent'",
                  settings_.quoted(kFraming)));
}

}  // namespace weir::protobuf
