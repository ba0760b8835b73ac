#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/byte_buffer.h"

/// Confluent's framing: a zero byte, the id of a schema in four big-endian bytes, and the body.
namespace weir::registry {

using SchemaId = std::int32_t;

inline constexpr std::size_t kFrameSize = 5;

/// Nothing if the message does not start with a frame.
inline std::optional<SchemaId> read_frame(std::string_view message) {
  if (message.size() < kFrameSize || message[0] != 0) return std::nullopt;
  std::uint32_t id = 0;
  for (std::size_t i = 1; i < kFrameSize; ++i) id = id << 8 | static_cast<std::uint8_t>(message[i]);
  return static_cast<SchemaId>(id);
}

inline void append_frame(SchemaId id, ByteBuffer& out) {
  out.push_back(0);
  for (const int shift : {24, 16, 8, 0}) out.push_back(static_cast<char>(id >> shift));
}

}  // namespace weir::registry
