#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/data/types.h"

/// The bytes of logical types.
namespace weir::avro {

/// A big-endian integer in two's complement. Nothing if it is empty or needs more than 128 bits.
std::optional<Int128> read_unscaled(std::string_view bytes);
/// Writes the shortest such form, which has at most 16 bytes, and returns its end.
char* write_unscaled(char* out, Int128 value);

/// "123e4567-e89b-12d3-a456-426614174000", from and to 16 bytes.
std::string uuid_to_text(std::string_view bytes);
std::optional<std::string> uuid_from_text(std::string_view text);

}  // namespace weir::avro
