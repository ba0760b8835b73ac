#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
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

  /// A line for each kind that occurs, with a count and an example; empty if all is well.
  std::string report() const {
    std::string text;
    for (const auto& [name, values] : {std::pair{"lost", &lost},
                                       {"duplicated", &duplicated},
                                       {"reordered", &reordered},
                                       {"scattered", &scattered},
                                       {"unexpected", &unexpected}}) {
      if (values->empty()) continue;
      text += std::to_string(values->size()) + " " + name + ", first " +
              values->front().substr(0, 80) + "\n";
    }
    return text;
  }
};

/// `expected` has distinct values, in the order written; `seen` has each partition in offset order.
/// Records without a key may come in any order.
inline Anomalies find_anomalies(const Records& expected, const Records& seen) {
  struct KeyHistory {
    std::int32_t partition = 0;
    std::size_t newest = 0;
  };
  std::unordered_map<std::string_view, std::size_t> index_of;
  for (std::size_t i = 0; i < expected.size(); ++i) index_of[expected[i].value] = i;
  std::vector<bool> was_seen(expected.size());
  std::map<std::string, KeyHistory> histories;

  Anomalies anomalies;
  for (const Record& record : seen) {
    const auto found = index_of.find(record.value);
    if (found == index_of.end() || expected[found->second].key != record.key) {
      anomalies.unexpected.push_back(record.value);
      continue;
    }
    const std::size_t index = found->second;
    if (was_seen[index]) {
      anomalies.duplicated.push_back(record.value);
      continue;
    }
    was_seen[index] = true;
    if (!record.key) continue;
    KeyHistory& history = histories.try_emplace(*record.key, record.partition, index).first->second;
    if (record.partition != history.partition) {
      anomalies.scattered.push_back(record.value);
      continue;
    }
    if (index < history.newest) anomalies.reordered.push_back(record.value);
    history.newest = std::max(history.newest, index);
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!was_seen[i]) anomalies.lost.push_back(expected[i].value);
  }
  return anomalies;
}

}  // namespace weir::e2e
