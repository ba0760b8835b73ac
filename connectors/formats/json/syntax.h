#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/common/signatures.h"

// JSON's grammar (RFC 8259), for what simdjson leaves to its caller.

namespace weir::json {

constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

constexpr std::string_view skip_space(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

/// `message` from where its value should start: after a byte order mark and white space.
constexpr std::string_view skip_preamble(std::string_view message) {
  return skip_space(without_byte_order_mark(message));
}

/// Whether the whole of `text` is a JSON number.
bool is_number(std::string_view text);

/// Says where and why `message` is not one JSON value within kMaxNesting; nothing if it is one.
/// As in Flink, strings may hold raw control characters. It is slow: a Scanner finds out whether a
/// message is damaged, and this explains it.
std::optional<std::string> find_syntax_error(std::string_view message);

/// How far the value at the start of some text reaches.
struct Extent {
  enum class Kind : std::uint8_t { kWhole, kCutShort, kBroken };

  Kind kind = Kind::kWhole;
  /// Just after the value, or at its fault.
  std::size_t end = 0;
};

Extent measure_value(std::string_view text);

/// A message without a syntax error, its strings' control characters escaped as simdjson demands.
std::string escape_control_characters(std::string_view message);

}  // namespace weir::json
