#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "runtime/data/temporal.h"

namespace weir::sql {

/// Flink's functions use one or the other of Java's two pattern languages.
enum class PatternDialect : std::uint8_t {
  /// DateTimeFormatter: `S` is a fraction, `u` a year, and numbers are read at their exact width.
  kModern,
  /// SimpleDateFormat: `S` counts milliseconds and `u` is a weekday. Reading takes any width, lets
  /// a field overflow into the next, and ignores what follows the pattern.
  kLegacy,
};

/// A pattern such as "yyyy-MM-dd HH:mm", with English names.
class TimePattern {
 public:
  /// Throws ValueError for a letter that Weir lacks, or an unclosed quote.
  TimePattern(std::string_view pattern, PatternDialect dialect);

  void write(ByteBuffer& out, Int128 local, std::int64_t offset_seconds) const;
  /// A field that the pattern lacks is that of 1970-01-01 00:00.
  std::optional<ParsedTimestamp> read(std::string_view text) const;

 private:
  /// A run of one letter, or else `text`.
  struct Element {
    char letter = '\0';
    int width = 0;
    std::string text;

    bool is_number() const;
  };
  struct Fields;

  bool read_element(std::size_t index, std::string_view& text, Fields& fields) const;
  bool read_number(std::size_t index, std::string_view& text, Fields& fields) const;

  std::vector<Element> elements_;
  bool is_legacy_;
};

/// Text as CAST reads it. Fields may have one digit. A date may stop after its year or month, and
/// ignores what follows a space; a time may stop after its hour; a timestamp may be a date alone,
/// and a day such as February 30 means the month's last.
std::optional<std::int64_t> read_date(std::string_view text);
std::optional<std::int64_t> read_time(std::string_view text);
std::optional<Int128> read_timestamp(std::string_view text);

}  // namespace weir::sql
