#pragma once

#include <string>
#include <string_view>

namespace weir::protobuf {

/// The format's own options, which docs/formats/protobuf.md describes.
inline constexpr auto kSchemaFile = "schema-file";
inline constexpr auto kImportPaths = "import-paths";
inline constexpr auto kMessageName = "message-class-name";
inline constexpr auto kIgnoreParseErrors = "ignore-parse-errors";
inline constexpr auto kReadDefaults = "read-default-values";
inline constexpr auto kNullString = "write-null-string-literal";
inline constexpr auto kFraming = "framing";
inline constexpr auto kSchemaId = "schema-id";

struct Settings {
  bool ignore_parse_errors = false;
  bool read_defaults = false;
  bool is_framed = false;
  std::string null_string;
  /// Such as "value.protobuf.".
  std::string option_prefix;

  /// An option as this table spells it, in quotes, for an error.
  std::string quoted(std::string_view key) const {
    return "'" + option_prefix + std::string(key) + "'";
  }
};

}  // namespace weir::protobuf
