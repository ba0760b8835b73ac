#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "tests/e2e/harness/proxy.h"
#include "tests/e2e/harness/servers.h"
#include "tests/faults/broker_cluster.h"
#include "tests/faults/faulty_disk.h"
#include "tests/faults/weir_cluster.h"
#include "tests/faults/workload.h"

namespace weir::e2e {

/// All that a campaign runs on: Kafka, a Weir cluster with both jobs, and the network and the disk
/// between them. Like the whole harness, it reports what is wrong by throwing.
class World {
 public:
  /// As in the jobs' files.
  static constexpr std::chrono::seconds kTransactionTimeout{5};

  enum class Surroundings : std::uint8_t {
    kFaulty,
    /// Weir gets the real network and the real disk, so `network` and `disk` can do nothing to it.
    kReal,
    /// The real disk, two JobManagers with `etcd`, and checkpoints on `s3`.
    kHighlyAvailable,
  };

  /// Returns once both jobs have committed output. It leaves `folder` behind.
  World(const std::filesystem::path& folder, Surroundings surroundings);

  /// Returns once the job runs.
  void submit(const std::string& job, const std::string& recovery_policy = "fail");
  /// Starts another copy of a job, outside the cluster.
  std::unique_ptr<Process> run_embedded(const std::string& job,
                                        const std::filesystem::path& checkpoints) const;

  /// Waits until a job commits, for every key, results of rows that are fed after this call.
  void await_output(const std::string& job);
  /// The same for both jobs, which must not fail meanwhile, and until both count as running.
  void await_health();
  /// Waits for a job to fail, and checks that it says all of `phrases`.
  void await_failure(const std::string& job, const Words& phrases);
  void restore_brokers();
  /// Every savepoint that has its manifest must be whole. Deletes them then.
  void check_savepoints();

  /// Ends the input, stops the jobs, and checks all their output. Returns how many rows that has.
  std::size_t verify();

  std::filesystem::path checkpoints_of(const std::string& job) const;
  std::filesystem::path savepoints() const { return storage() / "savepoints"; }

  const std::filesystem::path directory;
  BrokerCluster brokers;
  Proxy network;
  FaultyDisk disk;
  /// Null without high availability.
  const std::unique_ptr<EtcdServer> etcd;
  const std::unique_ptr<S3Server> s3;
  Workload workload;
  WeirCluster weir;

 private:
  std::filesystem::path storage() const { return s3 ? S3Server::kBucket : disk.durable(); }
  Words high_availability_settings() const;
  Words run_words(const std::string& job, const std::string& recovery_policy) const;
  void await_tick(Tick tick);

  const std::string bootstrap_servers_;
};

}  // namespace weir::e2e
