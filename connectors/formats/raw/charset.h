#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/byte_buffer.h"

namespace weir::raw {

/// The character sets that every Java runtime has.
enum class Charset : std::uint8_t {
  kUtf8,
  kAscii,
  kLatin1,
  kUtf16,  ///< Big-endian unless a byte order mark says otherwise; written with a mark.
  kUtf16Be,
  kUtf16Le,
};

/// "UTF-8", "ISO-8859-1".
std::string_view name_of(Charset charset);

/// Takes a name or a common alias, in any letter case.
std::optional<Charset> find_charset(std::string_view name);

/// These append `text` in the other encoding. At a character that is malformed, or that the target
/// lacks, they stop and return its position in `text`.
std::optional<std::size_t> append_as_utf8(ByteBuffer& out, std::string_view text, Charset from);
std::optional<std::size_t> append_from_utf8(ByteBuffer& out, std::string_view text, Charset to);

}  // namespace weir::raw
