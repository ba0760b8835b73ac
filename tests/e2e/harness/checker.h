#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/e2e/harness/record.h"

namespace weir::e2e {

/// How the records that a reader saw differ from those that it should have. Each list holds values.
struct Anomalies {
  std::vector<std::string> lost;
  std::vector<std::string> duplicated;
  /// First seen after a later record of the same key.
  std::vector<std::string> reordered;
  /// Seen on another partition than the first record of the same key, so in no order at all.
  std::vector<std::string> scattered;
  /// Never expected, or not with that key.
  std::vector<std::string> unexpected;
  /// Of an expected group, but with other results.
  std::vector<std::string> wrong_aggregates;
  /// Seen while its transaction was open.
  std::vector<std::string> read_before_commit;
  std::vector<std::string> read_from_aborted;

  /// A line for each kind that occurs, with a count and an example; empty if all is well.
  std::string report() const;
};

/// What became of the transaction that wrote a batch of records.
struct Outcome {
  enum class Kind : std::uint8_t { kOpen, kCommitted, kAborted };

  std::int64_t first_offset = 0;
  Kind kind = Kind::kOpen;
  /// When the broker wrote the transaction's end, in epoch milliseconds.
  std::int64_t ended_at = 0;
};

/// By each batch's partition and last offset.
using Outcomes = std::map<std::pair<std::int32_t, std::int64_t>, Outcome>;

/// What more is known about a topic.
struct Evidence {
  /// For aggregates: in each value, this text ends the group's name and begins its results.
  std::string_view results_begin;
  /// Null if unknown.
  const Outcomes* outcomes = nullptr;
};

/// `expected` has distinct values, in the order written; `seen` has each partition in offset order.
/// Records without a key may come in any order.
Anomalies find_anomalies(const Records& expected, const Records& seen,
                         const Evidence& evidence = {});

}  // namespace weir::e2e
