#pragma once

#include <string_view>

#include "base/byte_buffer.h"

// Base64 with the standard alphabet and padding (RFC 4648, section 4).

namespace weir::json {

void append_base64(ByteBuffer& out, std::string_view bytes);

/// Appends the bytes that `text` stands for. White space may come between groups of four
/// characters. Returns false, and appends nothing, if the text is not base64.
bool append_from_base64(ByteBuffer& out, std::string_view text);

}  // namespace weir::json
