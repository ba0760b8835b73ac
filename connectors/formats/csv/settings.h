#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace weir::csv {

/// Of a message, and of one ARRAY once it is read.
inline constexpr std::size_t kMaxBytes = std::size_t{256} << 20;

/// The format's options, which docs/formats.md describes. Each character is held as UTF-8.
struct Settings {
  std::string delimiter;
  std::string element_delimiter;
  /// These two are empty if they are turned off.
  std::string quote;
  std::string escape;
  std::optional<std::string> null_literal;
  bool allow_comments = false;
  bool ignore_parse_errors = false;
  bool scientific_decimals = false;
  bool trim_spaces = false;
  bool ignore_extra_cells = false;
  bool allow_trailing_delimiter = true;
  bool fail_on_missing_cells = false;
  bool empty_is_null = false;
};

}  // namespace weir::csv
