#include "tests/e2e/harness/checker.h"

#include <algorithm>
#include <cstddef>
#include <unordered_map>

namespace weir::e2e {
namespace {

void check_isolation(const Record& record, const Outcomes& outcomes, Anomalies& anomalies) {
  const auto batch = outcomes.lower_bound({record.partition, record.offset});
  if (batch == outcomes.end() || batch->first.first != record.partition) return;
  const Outcome& outcome = batch->second;
  if (outcome.first_offset > record.offset) return;  // It was written outside any transaction.
  if (outcome.kind == Outcome::Kind::kAborted) {
    anomalies.read_from_aborted.push_back(record.value);
  } else if (outcome.kind == Outcome::Kind::kOpen || record.seen_at < outcome.ended_at) {
    anomalies.read_before_commit.push_back(record.value);
  }
}

}  // namespace

std::string Anomalies::report() const {
  std::string text;
  for (const auto& [name, values] : {std::pair{"lost", &lost},
                                     {"duplicated", &duplicated},
                                     {"reordered", &reordered},
                                     {"scattered", &scattered},
                                     {"unexpected", &unexpected},
                                     {"with a wrong aggregate", &wrong_aggregates},
                                     {"read before commit", &read_before_commit},
                                     {"read from an aborted transaction", &read_from_aborted}}) {
    if (values->empty()) continue;
    text += std::to_string(values->size()) + " " + name + ", first " +
            values->front().substr(0, 80) + "\n";
  }
  return text;
}

Anomalies find_anomalies(const Records& expected, const Records& seen, const Evidence& evidence) {
  struct KeyHistory {
    std::int32_t partition = 0;
    std::size_t newest = 0;
  };
  const auto name_of = [&](std::string_view value) {
    return evidence.results_begin.empty() ? value
                                          : value.substr(0, value.find(evidence.results_begin));
  };
  std::unordered_map<std::string_view, std::size_t> index_of;
  for (std::size_t i = 0; i < expected.size(); ++i) index_of[name_of(expected[i].value)] = i;
  std::vector<bool> was_seen(expected.size());
  std::map<std::string, KeyHistory> histories;

  Anomalies anomalies;
  for (const Record& record : seen) {
    if (evidence.outcomes != nullptr) check_isolation(record, *evidence.outcomes, anomalies);
    const auto found = index_of.find(name_of(record.value));
    if (found == index_of.end() || expected[found->second].key != record.key) {
      anomalies.unexpected.push_back(record.value);
      continue;
    }
    const std::size_t index = found->second;
    if (record.value != expected[index].value) anomalies.wrong_aggregates.push_back(record.value);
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
