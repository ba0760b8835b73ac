#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace weir::json {

/// How deep objects and arrays may nest in a message, as in Flink. The outermost is level 1.
inline constexpr int kMaxNesting = 1000;
inline constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;

enum class TimestampStandard : std::uint8_t {
  kSql,
  kIso8601,
  kEpochSeconds,
  kEpochMillis,
  kEpochMicros,
};

/// The power of ten that turns the standard's unit into nanoseconds; 0 if it has no numbers.
constexpr int epoch_scale(TimestampStandard standard) {
  if (standard == TimestampStandard::kEpochSeconds) return 9;
  if (standard == TimestampStandard::kEpochMillis) return 6;
  if (standard == TimestampStandard::kEpochMicros) return 3;
  return 0;
}

/// What writing does with the entry of a MAP whose key is NULL.
enum class NullKeyMode : std::uint8_t { kFail, kDrop, kLiteral };

/// The format's options, which docs/formats.md describes.
struct Settings {
  bool fail_on_missing_field = false;
  bool ignore_parse_errors = false;
  bool plain_decimals = true;
  bool omit_null_fields = false;
  TimestampStandard timestamps = TimestampStandard::kSql;
  /// The key of that option with this table's prefix, for error messages.
  std::string timestamps_key;
  NullKeyMode null_keys = NullKeyMode::kFail;
  /// The key of that option, likewise.
  std::string null_keys_key;
  std::string null_key_literal;
};

}  // namespace weir::json
