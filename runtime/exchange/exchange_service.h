#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "runtime/graph/job.h"
#include "runtime/net/access.h"
#include "runtime/net/address.h"

namespace weir {

class JobExchange;
class PeerNetwork;

/// Where the subtasks of one attempt of a job run.
struct Placement {
  std::string job_id;
  Attempt attempt;
  /// The ExchangeService of each slot. Slot i runs subtask i of every chain. Empty if all are here.
  std::vector<Address> slot_addresses;
  /// Any of the slots of this process.
  std::size_t own_slot = 0;
};

/// Carries records between the tasks of a process, and to and from those of other processes. A
/// TaskManager has one, which must outlive its tasks. Safe from any thread.
class ExchangeService {
 public:
  /// For jobs that lie wholly in this process. It opens no port and starts no thread.
  ExchangeService();
  /// Demands `access` of its peers, and shows it to them. Throws UsageError if it cannot listen.
  ExchangeService(const ListenAddress& address, const Access& access);
  ExchangeService(const ExchangeService&) = delete;
  ExchangeService& operator=(const ExchangeService&) = delete;
  ~ExchangeService();

  /// 0 if it does not listen.
  std::uint16_t port() const;

  /// For tasks: the channels of an attempt, made for the first that asks. Peers are told that this
  /// process has left in good order once the last lets go.
  std::shared_ptr<JobExchange> join(const std::shared_ptr<const Job>& job,
                                    const Placement& placement);

 private:
  std::unique_ptr<PeerNetwork> network_;
  std::mutex mutex_;
  std::map<std::pair<std::string, Attempt>, std::weak_ptr<JobExchange>> attempts_;
};

}  // namespace weir
