#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/e2e/harness/record.h"

// NOLINTBEGIN(readability-identifier-naming): librdkafka's names.
struct rd_kafka_s;
// NOLINTEND(readability-identifier-naming)

/// The tests' own view of the broker. It shares no code with Weir's client, so that a fault in that
/// cannot hide itself.
namespace weir::e2e {

using Settings = std::map<std::string, std::string>;
/// By partition.
using Offsets = std::vector<std::int64_t>;
using Client = std::shared_ptr<rd_kafka_s>;

enum class Isolation : std::uint8_t { kCommitted, kUncommitted };

/// A variable that scripts/test sets.
std::string test_variable(const std::string& name);
inline std::string broker_address() { return test_variable("WEIR_TEST_KAFKA"); }

/// Where a partition lives, by the ids of brokers.
struct Replicas {
  /// -1 if there is none.
  int leader = -1;
  std::vector<int> all;
  std::vector<int> in_sync;
};

/// Every change is in effect when its call returns.
class Admin {
 public:
  Admin();

  std::string cluster_id();

  void create_topic(const std::string& topic, int partitions, const Settings& settings = {});
  /// With one partition, which the first of `brokers` leads.
  void create_topic_on(const std::string& topic, const std::vector<int>& brokers,
                       const Settings& settings = {});
  void delete_topic(const std::string& topic);
  void grow_topic(const std::string& topic, int partitions);
  void configure_topic(const std::string& topic, const std::string& name, const std::string& value);
  void delete_records_below(const std::string& topic, int partition, std::int64_t offset);

  /// 0 if the topic does not exist.
  int partition_count(const std::string& topic);
  std::string topic_setting(const std::string& topic, const std::string& name);
  /// The last stable offsets, or the high watermarks.
  Offsets end_offsets(const std::string& topic, Isolation isolation = Isolation::kUncommitted);
  Offsets start_offsets(const std::string& topic);
  /// The first offsets stamped at or after a time in epoch milliseconds; -1 where there is none.
  Offsets offsets_at(const std::string& topic, std::int64_t time);
  bool has_open_transaction(const std::string& topic);
  /// As the broker that answers sees them; empty if none does within a second.
  std::vector<Replicas> replicas(const std::string& topic);
  /// Lets a replica that is out of sync lead partition 0, and waits until `broker` does.
  void elect_unclean_leader(const std::string& topic, int broker);

  /// -1 where the group has none.
  Offsets group_offsets(const std::string& group, const std::string& topic);
  void set_group_offsets(const std::string& group, const std::string& topic,
                         const Offsets& offsets);

 private:
  void create_topic(const std::string& topic, int partitions, std::vector<int> brokers,
                    const Settings& settings);
  void await_partitions(const std::string& topic, int partitions);
  Offsets look_up(const std::string& topic, std::int64_t which, Isolation isolation);

  Client client_;
};

class Writer {
 public:
  /// With a transactional id, it writes into a transaction that stays open until told otherwise.
  /// `settings` are librdkafka's.
  explicit Writer(const std::string& transactional_id = "", Settings settings = {});

  /// Returns once the broker has them all.
  void write(const std::string& topic, const Records& records);
  void commit();
  void abort();

 private:
  Client client_;
  bool is_transactional_;
  bool in_transaction_ = false;
};

/// Follows a topic from its beginning.
class Reader {
 public:
  Reader(const std::string& topic, int partitions, Isolation isolation);

  /// What has arrived so far.
  const Records& records();
  /// Waits until it has passed `ends`, which must be readable.
  const Records& records_up_to(const Offsets& ends);

 private:
  std::string topic_;
  Client client_;
  Records records_;
  Offsets positions_;
};

}  // namespace weir::e2e
