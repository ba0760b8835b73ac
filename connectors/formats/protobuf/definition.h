#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "connectors/formats/protobuf/type_places.h"
#include "connectors/formats/protobuf/wire.h"

/// What the format needs of libprotobuf's descriptors, without their headers.
namespace weir::protobuf {

/// Numbered as in descriptor.proto.
enum class Kind : std::uint8_t {
  kDouble = 1,
  kFloat = 2,
  kInt64 = 3,
  kUint64 = 4,
  kInt32 = 5,
  kFixed64 = 6,
  kFixed32 = 7,
  kBool = 8,
  kString = 9,
  kGroup = 10,
  kMessage = 11,
  kBytes = 12,
  kUint32 = 13,
  kEnum = 14,
  kSfixed32 = 15,
  kSfixed64 = 16,
  kSint32 = 17,
  kSint64 = 18,
};

constexpr WireType wire_type_of(Kind kind) {
  switch (kind) {
    case Kind::kDouble:
    case Kind::kFixed64:
    case Kind::kSfixed64:
      return WireType::kFixed64;
    case Kind::kFloat:
    case Kind::kFixed32:
    case Kind::kSfixed32:
      return WireType::kFixed32;
    case Kind::kString:
    case Kind::kBytes:
    case Kind::kMessage:
      return WireType::kDelimited;
    case Kind::kGroup:
      return WireType::kGroup;
    default:
      return WireType::kVarint;
  }
}

struct EnumType {
  std::string name;
  /// Of aliases, the first.
  std::map<std::int32_t, std::string> names;
  std::map<std::string, std::int32_t, std::less<>> numbers;
  /// Whether a field may hold only the listed numbers, as in proto2.
  bool is_closed = false;
};

struct MessageType;

struct FieldType {
  std::string name;
  /// Of one value: "sint32", "acme.Order".
  std::string type_name;
  std::uint32_t number = 0;
  Kind kind = Kind::kInt32;
  /// Of one value that is not packed.
  WireType wire_type = WireType::kVarint;
  bool is_repeated = false;
  bool is_packed = false;
  /// Then it is repeated, and its `message` has a key and a value.
  bool is_map = false;
  bool is_required = false;
  /// Whether being absent differs from holding the default.
  bool has_presence = false;
  /// An index into the message's `oneofs`.
  std::optional<std::size_t> oneof;
  /// The default, as it would be on the wire.
  std::uint64_t default_bits = 0;
  std::string default_bytes;
  const MessageType* message = nullptr;
  const EnumType* enumeration = nullptr;

  WireValue default_value() const { return {default_bits, default_bytes}; }
};

struct MessageType {
  std::string name;
  std::vector<FieldType> fields;
  std::vector<std::string> oneofs;
};

/// Whether a file, named as in an import, is one of those that come with Protobuf.
inline bool is_googles_own(std::string_view file) { return file.starts_with("google/protobuf/"); }

/// A file as a schema registry takes it.
struct SchemaFile {
  /// As other files import it.
  std::string name;
  /// A FileDescriptorProto.
  std::string descriptor;
  /// Without those that a registry has built in.
  std::vector<std::string> imports;
};

/// A table's message type, and all the types that it reaches. They point at each other.
struct Definition {
  std::deque<MessageType> messages;
  std::deque<EnumType> enums;
  /// Of the table's type.
  std::string name_in_package;
  TypePlace place;
  /// Of all the types in its file.
  TypePlaces places;
  /// Each comes after its imports, and the type's own comes last.
  std::vector<SchemaFile> files;

  const MessageType& root() const { return messages.front(); }
};

/// Reads the schema that the options name. Throws OptionError.
std::shared_ptr<const Definition> load_definition(const OptionReader& options);

}  // namespace weir::protobuf
