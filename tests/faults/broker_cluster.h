#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tests/e2e/harness/kafka.h"
#include "tests/e2e/harness/loopback.h"
#include "tests/e2e/harness/process.h"

namespace weir::e2e {

/// Each has one partition here, whose leader is thus the only coordinator of its kind.
inline constexpr const char* kOffsetsTopic = "__consumer_offsets";
inline constexpr const char* kTransactionsTopic = "__transaction_state";

/// Three real brokers that are also the controllers, with replication 3 and at least 2 replicas in
/// sync. They are child processes, so use it from the thread that made it. While it lives, it is
/// the cluster that the rest of the harness talks to.
class BrokerCluster {
 public:
  static constexpr int kSize = 3;

  /// Keeps the brokers' data and logs in `directory`, and leaves that behind.
  explicit BrokerCluster(std::filesystem::path directory);
  ~BrokerCluster();

  void kill(int broker);
  /// SIGTERM, on which it hands its partitions over. That takes a quorum.
  void shut_down(int broker);
  void pause(int broker);
  /// Starts it again or resumes it, if need be, and does not wait.
  void revive(int broker);
  /// Revives all, and waits until they serve and every replica of these topics is in sync.
  void restore(const std::vector<std::string>& topics = {});

  /// The active controller, by the newest election that any running broker has recorded.
  int controller();
  /// Waits for a leader that runs.
  int leader_of(const std::string& topic, int partition = 0);
  /// Returns once the partition is on just these brokers, and they are in sync.
  void reassign(const std::string& topic, int partition, const std::vector<int>& brokers);
  /// Every id that the transaction coordinator remembers.
  std::size_t transactional_ids();

  /// A replica's segment files, oldest first.
  std::vector<std::filesystem::path> segments(int broker, const std::string& topic,
                                              int partition = 0) const;

  Admin& admin() { return *admin_; }

 private:
  struct Broker {
    ReservedPort port;
    ReservedPort controller_port;
    std::filesystem::path directory;
    std::optional<Process> process;
    bool is_paused = false;
  };

  void configure(int node);
  bool is_running(int broker) const;
  static void bury(Broker& broker);

  const std::filesystem::path directory_;
  std::array<Broker, kSize> brokers_;
  std::optional<Admin> admin_;
};

}  // namespace weir::e2e
