#pragma once

#include <string>
#include <vector>

#include "tests/e2e/harness/fixture.h"
#include "tests/faults/broker_cluster.h"
#include "tests/support/scratch_directory.h"

namespace weir::e2e {

/// The one cluster that a program's tests share. Each test finds all its brokers running.
class SharedBrokers {
 protected:
  SharedBrokers() { brokers.restore(); }

  BrokerCluster& brokers = instance().cluster;

 private:
  struct Instance {
    test::ScratchDirectory directory;
    BrokerCluster cluster{directory.path()};
  };

  static Instance& instance() {
    static Instance shared;
    return shared;
  }
};

/// A Scenario on three brokers.
class Replicated : protected SharedBrokers, public EndToEnd {
 protected:
  void TearDown() override {
    EndToEnd::TearDown();
    brokers.restore();
  }

  /// Rows for partition 0, which are their own names.
  static Records rows(const Words& values) {
    Records records;
    for (const std::string& value : values) records.push_back({.value = value});
    return records;
  }

  Words values_in(const std::string& topic, Isolation isolation = Isolation::kCommitted) {
    Words values;
    for (const Record& record : read_all(topic, isolation)) values.push_back(record.value);
    return values;
  }

  void await_in_sync(const std::string& topic, std::size_t count) {
    wait_until(std::to_string(count) + " replicas are in sync", [&] {
      const std::vector<Replicas> partitions = admin.replicas(topic);
      return !partitions.empty() && partitions.front().in_sync.size() == count;
    });
  }
};

}  // namespace weir::e2e
