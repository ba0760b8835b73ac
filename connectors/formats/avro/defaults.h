#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "base/byte_buffer.h"
#include "connectors/formats/avro/schema.h"

namespace weir::avro {

/// Turns the defaults of one schema's fields from JSON into the binary encoding.
class DefaultEncoder {
 public:
  /// Nothing if the value does not suit the type. Registries hold many such schemas, and they do no
  /// harm until the default is needed.
  std::optional<std::string> encode(const Type& type, const nlohmann::json& value);

 private:
  bool append(const Type& type, const nlohmann::json& value, int depth);
  bool append_scalar(const Type& type, const nlohmann::json& value);
  bool append_items(const Type& type, const nlohmann::json& value, int depth);
  bool append_record(const Type& type, const nlohmann::json& value, int depth);
  bool spend(std::size_t work);

  ByteBuffer out_;
  /// In values and bytes. Defaults that build on each other can double with each record.
  std::size_t budget_ = std::size_t{4} << 20;
};

}  // namespace weir::avro
