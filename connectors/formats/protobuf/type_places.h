#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::protobuf {

/// libprotobuf refuses a schema that declares types inside each other more deeply.
inline constexpr std::int64_t kMaxTypeNesting = 32;

/// How Confluent's frame names a message type: by its index among the messages of its file, and
/// then among those nested at each level.
using TypePlace = std::vector<std::int64_t>;

/// The message types of one file, by their names within its package. Producers disagree on whether
/// the hidden type of a map's entries takes up an index, so a place may have two names.
using TypePlaces = std::multimap<TypePlace, std::string>;

/// For a FileDescriptorProto; nothing if the bytes are not one.
std::optional<TypePlaces> places_in_descriptor(std::string_view bytes);

/// For the text of a .proto file, which need not be valid. Registries print files that
/// libprotobuf's parser refuses, such as those that declare the type of a map's entries.
TypePlaces places_in_text(std::string_view text);

}  // namespace weir::protobuf
