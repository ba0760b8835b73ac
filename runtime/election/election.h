#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/election/etcd.h"
#include "runtime/jobmanager/tenure.h"

namespace weir {

/// Where the leading JobManager serves.
struct LeaderAddresses {
  Address rpc;
  Address rest;
};

/// A tenure that keeps its own lease alive. Destroying it resigns.
class Leadership : public Tenure {
 public:
  /// Higher than that of every earlier leader. etcd checks it with each call.
  virtual std::int64_t fencing_token() const = 0;
  /// Lets others find this leader, for as long as it is one.
  virtual void announce(const LeaderAddresses& addresses) const = 0;
};

/// The election of one cluster's leader, in etcd; docs/high-availability.md lists its keys. Calls
/// block briefly, are safe from any thread, and throw TransientError if etcd does not answer.
class Election {
 public:
  /// What etcd says at one moment.
  struct Standing {
    bool is_taken = false;
    /// None also while a new leader takes up the jobs.
    std::optional<LeaderAddresses> leader;
  };
  /// Called on any thread, perhaps on several, once the tenure is over or can no longer be proved.
  /// Whatever still runs is fenced, so it should end the process.
  using OnDeposed = std::function<void(const std::string& reason)>;

  explicit Election(const ElectionConfig& config) : config_(config), etcd_(config) {}

  Standing standing() const;
  /// Throws TransientError if there is none.
  LeaderAddresses leader() const;
  /// Null if another has won. The election must outlive it.
  std::unique_ptr<Leadership> run_for_leader(OnDeposed on_deposed) const;

 private:
  const ElectionConfig config_;
  const Etcd etcd_;
};

}  // namespace weir
