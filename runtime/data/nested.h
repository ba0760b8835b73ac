#pragma once

#include <string_view>

#include "base/byte_buffer.h"
#include "base/nullable_bytes.h"

/// An ARRAY, a MAP or a ROW is one run of bytes, so whatever moves, keys or stores bytes handles it
/// too. The run is a sequence of items: an ARRAY's elements, a MAP's keys and values in turn, or a
/// ROW's fields. An item is its value as a column of its type stores it, framed as
/// base/nullable_bytes.h says. A MAP holds no key twice. State is saved in this form, so it never
/// changes.
namespace weir {

/// A view whose data() is null is a NULL item.
inline void append_item(std::string_view item, ByteBuffer& nested) {
  append_nullable_bytes(item, nested);
}

/// Walks the items of a value that append_item() built.
using ItemReader = NullableBytesReader;

}  // namespace weir
