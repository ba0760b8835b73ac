#pragma once

#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace weir {

/// One message type, as libprotobuf reads and writes it.
class ProtobufReference {
 public:
  /// `schema` is the text of a file that imports only Google's. Throws if it lacks type `name`.
  ProtobufReference(const std::string& schema, const std::string& name);
  ~ProtobufReference();

  /// Encodes a message that is given in Protobuf's text format.
  std::string encode(const std::string& text) const;
  /// The known fields in that format, on one line. Nothing if libprotobuf refuses the bytes.
  std::optional<std::string> decode(std::string_view bytes) const;
  /// A valid message, whose maps may repeat a key.
  std::string random_message(std::mt19937_64& random) const;
  /// What protoc writes for the file, without --include_imports.
  std::string descriptor_set() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weir
