#include "runtime/jobmanager/task_manager_roster.h"

#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "runtime/graph/job_config.h"
#include "runtime/proto/control.pb.h"
#include "runtime/proto/release.h"

namespace weir {

TaskManagerRoster::TaskManagerRoster(const HeartbeatConfig& heartbeat,
                                     std::optional<JobStore::Probe> probe, Hooks hooks,
                                     Executor& main, JobManagerTransport& transport)
    : heartbeat_(heartbeat),
      probe_(std::move(probe)),
      hooks_(std::move(hooks)),
      main_(main),
      transport_(transport) {
  if (probe_) main_.post_after(heartbeat_.interval, [this] { beat(); });
}

std::vector<TaskManagerStatus> TaskManagerRoster::statuses() const {
  std::vector<TaskManagerStatus> all;
  for (const auto& [id, peer] : peers_) {
    if (!peer.status) continue;
    TaskManagerStatus& status = all.emplace_back(*peer.status);
    if (!probe_) status.slots = slots_.used_slots(id);
    status.free_slots = status.slots - slots_.used_slots(id);
  }
  return all;
}

bool TaskManagerRoster::handle(const TaskManagerId& from, const rpc::ToJobManager& message) {
  if (message.has_hello() && peers_.try_emplace(from).second) welcome(from);
  const auto found = peers_.find(from);
  if (found == peers_.end()) {
    transport_.hang_up(from);
    return false;
  }
  Peer& peer = found->second;
  peer.silent_beats = 0;
  if (message.has_registration() && !peer.status) enrol(from, message);
  if (peer.status) peer.status->heard_at = epoch_millis_now();
  return peer.status && !message.job_id().empty();
}

void TaskManagerRoster::welcome(const TaskManagerId& id) {
  rpc::ToTaskManager message;
  rpc::Welcome& terms = *message.mutable_welcome();
  terms.set_task_manager_id(id);
  terms.set_release(kRelease);
  terms.set_heartbeat_interval_ms(heartbeat_.interval.count());
  if (probe_) {
    terms.set_heartbeat_timeout_ms(heartbeat_.timeout.count());
    terms.set_probe_path(probe_->path);
    terms.set_probe_content(probe_->content);
  }
  transport_.send(id, message);
}

void TaskManagerRoster::enrol(const TaskManagerId& id, const rpc::ToJobManager& message) {
  const rpc::Registration& offer = message.registration();
  peers_.at(id).status = {.id = id,
                          .data_address = offer.data_address(),
                          .slots = offer.slots(),
                          .cores = offer.cores(),
                          .memory = offer.memory()};
  slots_.add(id, probe_ ? offer.slots() : kMaxParallelism, offer.data_address());
  if (probe_) {
    log::info(fmt::format("TaskManager {} at {} has joined with {}", id, offer.data_address(),
                          count_of(offer.slots(), "slot")));
  }
  hooks_.on_joined();
}

void TaskManagerRoster::lose(const TaskManagerId& id, const std::string& reason) {
  transport_.hang_up(id);
  const auto peer = peers_.extract(id);
  if (!peer || !peer.mapped().status) return;
  slots_.remove(id);
  const TransientError error(fmt::format("TaskManager {} at {} was lost: {}", id,
                                         peer.mapped().status->data_address, reason));
  log::warn(error.what());
  hooks_.on_lost(id, error);
}

void TaskManagerRoster::beat() {
  rpc::ToTaskManager message;
  message.mutable_heartbeat();
  std::vector<TaskManagerId> silent;
  for (auto& [id, peer] : peers_) {
    if (peer.silent_beats++ * heartbeat_.interval >= heartbeat_.timeout) silent.push_back(id);
    transport_.send(id, message);
  }
  for (const TaskManagerId& id : silent) {
    lose(id,
         fmt::format("it was silent for 'heartbeat.timeout' ({})", to_text(heartbeat_.timeout)));
  }
  main_.post_after(heartbeat_.interval, [this] { beat(); });
}

}  // namespace weir
