#pragma once

#include <string_view>

// How to tell, by their first bytes, the things that people mistake for UTF-8 text.

namespace weir {

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

constexpr bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

/// What a file or a message is, such as "UTF-16 text"; empty if its start gives nothing away.
constexpr std::string_view foreign_kind_of(std::string_view bytes) {
  if (has_utf16_mark(bytes)) return "UTF-16 text";
  if (bytes.starts_with("\x1F\x8B")) return "compressed with gzip";
  if (bytes.starts_with("PK\x03\x04")) return "a zip archive or a spreadsheet";
  if (bytes.starts_with("PAR1\x15")) return "a Parquet file";
  if (bytes.starts_with("Obj\x01")) return "an Avro file";
  return {};
}

/// A schema registry's clients begin a message with a zero, and the id of a schema in four bytes.
constexpr bool has_registry_framing(std::string_view message) {
  return message.size() >= 5 && message[0] == 0 && message[1] == 0;
}

}  // namespace weir
