#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/faults/broker_cluster.h"

namespace weir::e2e {

/// The input comes in ticks. Each has one row for every key, and is one second of event time.
using Tick = std::int64_t;

/// A job's name is also its output topic, its consumer group and its transactional id prefix.
inline constexpr const char* kCopyJob = "copies";
inline constexpr const char* kWindowJob = "windows";
inline constexpr std::array kJobs = {kCopyJob, kWindowJob};

/// The two jobs, their endless input, a live read_committed reader of each output, and the answers
/// that they must give. One thread feeds and another reads; call it from one more.
class Workload {
 public:
  static constexpr const char* kInput = "input";
  static constexpr int kPartitions = 4;

  explicit Workload(BrokerCluster& brokers);

  /// The job's file. It needs the variables JOB, KAFKA and POLICY, which is its
  /// 'sink.recovery.policy'.
  static std::string sql_of(const std::string& job);

  /// The next tick to be fed.
  Tick now() const { return fed_; }
  /// The live reader has seen a result of this tick, or of a later one, for every key. Throws what
  /// the threads have met.
  Tick progress_of(const std::string& job);

  /// An operator has chosen to write the results of these ticks again.
  void allow_repeats(const std::string& job, Tick first, Tick last);

  /// Ends the input with rows that close every earlier window. Returns the tick that both jobs must
  /// then reach.
  Tick finish();
  /// The anomalies that the live reader or a new one sees; empty if there are none. The job must
  /// have reached the end, and stopped.
  std::string anomalies_of(const std::string& job);
  std::size_t rows_expected_of(const std::string& job) const { return expected_of(job).size(); }

 private:
  struct Output {
    std::optional<Reader> reader;
    std::size_t counted = 0;
    std::map<std::string, Tick> newest_by_key;
    std::vector<std::pair<Tick, Tick>> repeatable;
  };

  void feed(const std::stop_token& stop);
  void watch(const std::stop_token& stop);
  std::jthread start(void (Workload::*work)(const std::stop_token&));
  Records expected_of(const std::string& job) const;

  BrokerCluster& brokers_;
  Writer writer_;
  std::atomic<Tick> fed_ = 0;

  std::mutex mutex_;
  std::map<std::string, Output> outputs_;
  std::exception_ptr failure_;

  std::jthread feeder_;
  std::jthread watcher_;
};

}  // namespace weir::e2e
