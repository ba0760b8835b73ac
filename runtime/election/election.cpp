#include "runtime/election/election.h"

#include <atomic>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/executor.h"
#include "base/text.h"

namespace weir {
namespace {

constexpr Duration kRetryPause{100};
/// So that three renewals in a row may fail.
constexpr int kRenewalsInLease = 4;

std::string folder_of(const ElectionConfig& config, const std::string& name) {
  return fmt::format("/weir/{}/{}/", config.cluster_id, name);
}

std::string token_key(const ElectionConfig& config) {
  return folder_of(config, "leader") + "token";
}

std::string addresses_key(const ElectionConfig& config) {
  return folder_of(config, "leader") + "addresses";
}

std::optional<LeaderAddresses> parse_addresses(const std::string& text) {
  const std::vector<std::string> words = split_list(text, ' ');
  if (words.size() < 2) return std::nullopt;
  const std::optional<Address> rpc = Address::parse(words[0]);
  const std::optional<Address> rest = Address::parse(words[1]);
  return rpc && rest ? std::optional(LeaderAddresses{*rpc, *rest}) : std::nullopt;
}

class EtcdLeadership final : public Leadership {
 public:
  struct Win {
    Etcd::Lease lease = 0;
    /// A moment before the lease began.
    TimePoint asked_at;
    Etcd::Revision token = 0;
  };

  EtcdLeadership(const ElectionConfig& config, const Etcd& etcd, const Win& win,
                 Election::OnDeposed on_deposed)
      : config_(config),
        etcd_(etcd),
        win_(win),
        on_deposed_(std::move(on_deposed)),
        sure_until_(win.asked_at + config.lease) {
    renewals_.post([this] { renew(); });
  }

  ~EtcdLeadership() override {
    is_resigning_ = true;
    renewals_.shut_down();
    // If this fails, a standby only has to wait for the lease to end.
    error_from([&] { etcd_.revoke(win_.lease); });
  }

  const std::string& cluster_id() const override { return config_.cluster_id; }
  std::int64_t fencing_token() const override { return win_.token; }

  void announce(const LeaderAddresses& addresses) const override {
    change(Etcd::Change{addresses_key(config_),
                        addresses.rpc.to_string() + " " + addresses.rest.to_string(), win_.lease});
  }

  void confirm() const override { change(std::nullopt); }

  void put(const std::string& folder, const Record& record) const override {
    change(Etcd::Change{folder_of(config_, folder) + record.name, record.value});
  }

  void erase(const std::string& folder, const std::string& name) const override {
    change(Etcd::Change{.key = folder_of(config_, folder) + name});
  }

  std::vector<Record> list(const std::string& folder) const override {
    const std::string prefix = folder_of(config_, folder);
    std::vector<Etcd::Entry> entries;
    confirm();
    persist([&] { entries = etcd_.list(prefix); });
    std::vector<Record> records;
    records.reserve(entries.size());
    for (const Etcd::Entry& entry : entries) {
      records.push_back({entry.key.substr(prefix.size()), entry.value});
    }
    return records;
  }

 private:
  [[noreturn]] void step_down(const std::string& reason) const {
    if (!is_resigning_) on_deposed_(reason);
    throw FencedError("this JobManager no longer leads: " + reason);
  }

  /// Tries `ask` for as long as the lease is sure to last, so that no job fails while etcd elects a
  /// leader of its own.
  template <typename Ask>
  void persist(const Ask& ask) const {
    while (const std::optional<Error> error = error_from(ask)) {
      if (is_resigning_ || Clock::now() >= sure_until_.load()) {
        step_down(fmt::format("its lease could not be renewed, as {}", error->what()));
      }
      std::this_thread::sleep_for(kRetryPause);
    }
  }

  void change(const std::optional<Etcd::Change>& wanted) const {
    bool holds = false;
    persist([&] { holds = etcd_.change_if({token_key(config_), win_.token}, wanted).has_value(); });
    if (!holds) step_down(fmt::format("etcd refuses its fencing token {}", win_.token));
  }

  void renew() {
    const std::optional<Error> ended = error_from([&] {
      TimePoint asked_at;
      bool is_alive = false;
      persist([&] {
        asked_at = Clock::now();
        is_alive = etcd_.renew(win_.lease);
      });
      if (!is_alive) step_down("its lease has ended");
      sure_until_ = asked_at + config_.lease;
      // An operator may have deleted the token, which ends no lease.
      confirm();
    });
    if (!ended)
      renewals_.post_after(Duration(config_.lease) / kRenewalsInLease, [this] { renew(); });
  }

  const ElectionConfig& config_;
  const Etcd& etcd_;
  const Win win_;
  const Election::OnDeposed on_deposed_;
  std::atomic<TimePoint> sure_until_;
  std::atomic<bool> is_resigning_ = false;
  EventLoop renewals_;
};

}  // namespace

Election::Standing Election::standing() const {
  Standing standing;
  for (const Etcd::Entry& entry : etcd_.list(folder_of(config_, "leader"))) {
    standing.is_taken |= entry.key == token_key(config_);
    if (entry.key == addresses_key(config_)) standing.leader = parse_addresses(entry.value);
  }
  return standing;
}

LeaderAddresses Election::leader() const {
  if (const std::optional<LeaderAddresses> found = standing().leader) return *found;
  throw TransientError(
      fmt::format("etcd names no leader of cluster {}", quote(config_.cluster_id)));
}

std::unique_ptr<Leadership> Election::run_for_leader(OnDeposed on_deposed) const {
  EtcdLeadership::Win win{.asked_at = Clock::now()};
  win.lease = etcd_.grant(config_.lease);
  const std::optional<Etcd::Revision> token =
      etcd_.change_if({token_key(config_), 0}, Etcd::Change{token_key(config_), "", win.lease});
  if (!token) {
    // It may be this very lease that holds the key, after an answer was lost.
    etcd_.revoke(win.lease);
    return nullptr;
  }
  win.token = *token;
  return std::make_unique<EtcdLeadership>(config_, etcd_, win, std::move(on_deposed));
}

}  // namespace weir
