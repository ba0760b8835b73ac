#include "tests/faults/broker_cluster.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <list>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/e2e/harness/broker_process.h"
#include "tests/e2e/harness/wait.h"
#include "tests/faults/text.h"

namespace weir::e2e {

namespace fs = std::filesystem;

BrokerCluster::BrokerCluster(fs::path directory) : directory_(std::move(directory)) {
  std::vector<std::string> addresses;
  std::list<Process> formatters;
  for (int node = 0; node < kSize; ++node) {
    configure(node);
    addresses.push_back(brokers_[node].port.address());
    formatters.emplace_back(
        Command{.arguments = java({"kafka.tools.StorageTool", "format", "--cluster-id",
                                   "WeirReplicatedTestNode", "--config", "server.properties"}),
                .directory = brokers_[node].directory});
  }
  for (Process& formatter : formatters) {
    if (formatter.wait() != 0) throw std::runtime_error("cannot format: " + formatter.log());
  }
  setenv("WEIR_TEST_KAFKA", fmt::to_string(fmt::join(addresses, ",")).c_str(), 1);
  restore();
}

BrokerCluster::~BrokerCluster() {
  for (Broker& broker : brokers_) {
    if (broker.process) bury(broker);
  }
}

void BrokerCluster::configure(int node) {
  Broker& broker = brokers_[node];
  broker.directory = directory_ / fmt::format("broker-{}", node);
  fs::create_directories(broker.directory);
  std::vector<std::string> voters;
  voters.reserve(kSize);
  for (const Broker& voter : brokers_) {
    voters.push_back(fmt::format("{}@{}", voters.size(), voter.controller_port.address()));
  }
  begin_broker_properties(broker.directory, node, kSize) << fmt::format(
      R"(listeners=PLAINTEXT://{0},CONTROLLER://{1}
advertised.listeners=PLAINTEXT://{0},CONTROLLER://{1}
controller.quorum.voters={2}
# A dead broker is noticed within seconds, and may come back as soon.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
replica.fetch.backoff.ms=100
# Leaders move only when a test makes them.
auto.leader.rebalance.enable=false
log.initial.task.delay.ms=0
log.retention.check.interval.ms=500
)",
      broker.port.address(), broker.controller_port.address(), fmt::join(voters, ","));
}

void BrokerCluster::bury(Broker& broker) {
  std::ofstream(broker.directory / "log", std::ios::app)
      << broker.process->output() << broker.process->log();
  broker.process.reset();
  broker.is_paused = false;
}

bool BrokerCluster::is_running(int broker) const {
  return broker >= 0 && brokers_.at(broker).process && !brokers_.at(broker).is_paused;
}

void BrokerCluster::kill(int broker) {
  brokers_.at(broker).process.value().kill();
  bury(brokers_[broker]);
}

void BrokerCluster::shut_down(int broker) {
  brokers_.at(broker).process.value().stop();
  bury(brokers_[broker]);
}

void BrokerCluster::pause(int broker) {
  brokers_.at(broker).process.value().pause();
  brokers_[broker].is_paused = true;
}

void BrokerCluster::revive(int broker) {
  Broker& one = brokers_.at(broker);
  if (!one.process) one.process.emplace(broker_command(one.directory));
  if (std::exchange(one.is_paused, false)) one.process->resume();
}

void BrokerCluster::restore(const std::vector<std::string>& topics) {
  for (int broker = 0; broker < kSize; ++broker) revive(broker);
  for (Broker& broker : brokers_) await_broker(*broker.process);
  if (!admin_) admin_.emplace();
  const auto is_in_sync = [](const Replicas& partition) {
    return partition.leader >= 0 && partition.in_sync.size() == partition.all.size();
  };
  for (const std::string& topic : topics) {
    wait_until("every replica of " + topic + " is in sync", [&] {
      const std::vector<Replicas> partitions = admin_->replicas(topic);
      return !partitions.empty() && std::ranges::all_of(partitions, is_in_sync);
    });
  }
}

int BrokerCluster::controller() {
  int elected = -1;
  wait_until("a controller is elected", [&] {
    std::pair<std::int64_t, std::int64_t> newest(-1, -1);
    for (int broker = 0; broker < kSize; ++broker) {
      if (!is_running(broker)) continue;
      const std::string state =
          content_of(brokers_[broker].directory / "data/__cluster_metadata-0/quorum-state");
      newest = std::max(newest, {number_after(R"("leaderEpoch":)", state).value_or(-1),
                                 number_after(R"("leaderId":)", state).value_or(-1)});
    }
    elected = static_cast<int>(newest.second);
    return is_running(elected);
  });
  return elected;
}

int BrokerCluster::leader_of(const std::string& topic, int partition) {
  int leader = -1;
  wait_until(topic + " has a leader", [&] {
    const std::vector<Replicas> partitions = admin_->replicas(topic);
    leader = partitions.empty() ? -1 : partitions.at(partition).leader;
    return is_running(leader);
  });
  return leader;
}

void BrokerCluster::reassign(const std::string& topic, int partition,
                             const std::vector<int>& brokers) {
  std::ofstream(directory_ / "reassignment.json") << fmt::format(
      R"({{"version":1,"partitions":[{{"topic":"{}","partition":{},"replicas":[{}]}}]}})", topic,
      partition, fmt::join(brokers, ","));
  output_of(java({"org.apache.kafka.tools.reassign.ReassignPartitionsCommand", "--bootstrap-server",
                  broker_address(), "--reassignment-json-file", "reassignment.json", "--execute"}),
            directory_);
  wait_until(topic + " is reassigned", [&] {
    const std::vector<Replicas> now = admin_->replicas(topic);
    return !now.empty() && now.at(partition).all == brokers &&
           now.at(partition).in_sync.size() == brokers.size();
  });
}

std::size_t BrokerCluster::transactional_ids() {
  const std::string table = output_of(java({"org.apache.kafka.tools.TransactionsCommand",
                                            "--bootstrap-server", broker_address(), "list"}),
                                      directory_);
  return std::ranges::count(table, '\n') - 1;  // The first line has the headings.
}

std::vector<fs::path> BrokerCluster::segments(int broker, const std::string& topic,
                                              int partition) const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(brokers_.at(broker).directory / "data" /
                                                     fmt::format("{}-{}", topic, partition))) {
    if (file.extension() == ".log") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace weir::e2e
