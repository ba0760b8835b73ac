#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/parser/diagnostic.h"

namespace weir::sql {

/// What users see in place of a secret.
inline constexpr std::string_view kMask = "'******'";

/// Whether the name marks the variable's value as a secret: DB_PASSWORD, API_KEY.
bool is_secret_variable(std::string name);

/// Replaces each `from`, which is not empty, by `to`.
void replace_all(std::string& text, std::string_view from, std::string_view to);

/// Where a script spells out the values of secret options. It works on the raw text, so that it
/// also covers comments, and values whose quotes are wrong.
class SecretSpans {
 public:
  explicit SecretSpans(std::string_view text);

  /// The end of the secret that `offset` is in; `offset` itself if it is in none.
  Offset end_of_span(Offset offset) const;
  bool covers(Offset offset) const { return end_of_span(offset) > offset; }

 private:
  /// In order, and apart.
  std::vector<std::pair<Offset, Offset>> spans_;
};

}  // namespace weir::sql
