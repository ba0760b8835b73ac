#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "sql/parser/diagnostic.h"

namespace weir::sql {

/// What users see in place of a secret.
inline constexpr std::string_view kMask = "'******'";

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
