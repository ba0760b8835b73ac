#pragma once

#include <string>

#include "connectors/formats/json/settings.h"

namespace weir::debezium {

/// The options that bear on the envelope. The rows inside it are the `json` format's business.
struct Settings {
  bool has_schema = false;
  /// The key of that option with this table's prefix, for error messages.
  std::string has_schema_key;
  bool ignore_parse_errors = false;
  bool omit_null_fields = false;
  /// kSql stands for any standard that spells timestamps as text.
  json::TimestampStandard timestamps = json::TimestampStandard::kSql;
  std::string timestamps_key;
};

}  // namespace weir::debezium
