#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/parser/diagnostic.h"

namespace weir::sql {

struct Token {
  enum class Kind : std::uint8_t { kWord, kQuotedName, kString, kBytes, kNumber, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// The string holds the value of a variable whose name marks it as a secret.
  bool is_secret = false;
  Offset offset = 0;
  Offset end = 0;
  /// Without quotes and escapes, and with variables replaced.
  std::string text;
};

/// The value of `${NAME}`, if it is set.
using VariableLookup = std::function<std::optional<std::string>(const std::string&)>;

/// The tokens of `text`, the last of them kEnd. Throws SqlError.
std::vector<Token> tokenize(std::string_view text, const VariableLookup& variable);

/// Whether `name` reads as one word without backquotes.
bool is_plain_name(std::string_view name);

}  // namespace weir::sql
