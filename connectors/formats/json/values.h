#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/formats/json/settings.h"
#include "runtime/data/column.h"

// From JSON values to SQL values.

namespace weir::json {

/// One well-formed JSON value.
struct Token {
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kNumber,
    kString,         ///< The text is unescaped.
    kLoneSurrogate,  ///< A string that UTF-8 cannot hold. The text is still escaped.
    kContainer,      ///< An object or an array, as compact JSON.
  };

  Kind kind = Kind::kNull;
  /// A string's is without the quotes.
  std::string_view text;
};

/// Why a value does not suit a type.
enum class Mismatch : std::uint8_t {
  kNone,
  kInvalid,
  kOutOfRange,
  kNotWhole,
  kNotBase64,
  kNoZone,
  kNoEpochUnit,
  kLoneSurrogate,
};

/// Appends `token`, which is not null, to a column of `type`. On a mismatch it appends nothing.
/// No token suits a nested type, whose values a NestedReader builds.
Mismatch append_value(Column& column, const DataType& type, const Token& token,
                      TimestampStandard timestamps);

/// "12.7 is not a whole number".
std::string describe(Mismatch mismatch, const DataType& type, const Token& token,
                     const Settings& settings);

/// The token as an error message shows it.
std::string excerpt(const Token& token);

/// Appends the token as Flink writes it inside an object or array that becomes a STRING, except
/// that no number changes its value.
void append_compact(ByteBuffer& out, const Token& token);

}  // namespace weir::json
