#pragma once

#include <string>

#include "runtime/data/types.h"

namespace weir::avro {

struct Derivation {
  /// Whether TIMESTAMP is "timestamp-*", as TIMESTAMP_LTZ is, and not "local-timestamp-*".
  bool legacy_timestamps = true;
  /// Whether others will parse the text, so that its names must follow Avro's rules.
  bool is_published = false;
};

/// The schema that Flink derives from a table, to the letter, so that a registry gives both the
/// same id. Throws UsageError for a column that Avro cannot carry.
std::string derive_schema(const Schema& columns, const Derivation& derivation);

}  // namespace weir::avro
