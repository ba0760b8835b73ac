#pragma once

#include <cstdint>
#include <string_view>

#include "base/byte_buffer.h"

namespace weir::json {

/// How to write a character above U+FFFF. Flink escapes it in messages, but not in JSON text
/// that it puts in a STRING column.
enum class Supplementary : std::uint8_t { kEscaped, kVerbatim };

/// Appends UTF-8 `text` as a JSON string, quotes included, with the escapes that Flink chooses.
void append_string(ByteBuffer& out, std::string_view text, Supplementary supplementary);

}  // namespace weir::json
