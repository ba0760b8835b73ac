#pragma once

#include <string_view>

#include "base/byte_buffer.h"
#include "base/nullable_bytes.h"

/// A record's headers are passed around as one run of bytes: names and values in turn, framed as
/// base/nullable_bytes.h says. A name may come more than once. A value may be null, a name not.
namespace weir::kafka {

inline void append_header(std::string_view name, std::string_view value, ByteBuffer& headers) {
  append_nullable_bytes(name.empty() ? std::string_view("") : name, headers);
  append_nullable_bytes(value, headers);
}

/// Calls `use(name, value)` for each, in order.
template <typename Use>
void for_each_header(std::string_view headers, const Use& use) {
  for (NullableBytesReader reader(headers); !reader.at_end();) {
    const std::string_view name = reader.next();
    use(name, reader.next());
  }
}

}  // namespace weir::kafka
