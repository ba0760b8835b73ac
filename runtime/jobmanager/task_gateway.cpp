#include "runtime/jobmanager/task_gateway.h"

#include <set>
#include <utility>
#include <vector>

#include "runtime/proto/conversions.h"

namespace weir {
namespace {

class RemoteTasks final : public TaskGateway {
 public:
  RemoteTasks(std::string job_id, std::string public_id, JobManagerTransport& transport)
      : job_id_(std::move(job_id)), public_id_(std::move(public_id)), transport_(transport) {}

  void deploy(const PlannedJob& job, const Slots& slots, const Checkpoint& first,
              const std::string& attachment_directory) override {
    attempt_ = first.attempt;
    task_managers_.clear();
    for (const Slot& slot : slots) task_managers_.insert(slot.task_manager);
    for (const TaskManagerId& task_manager : task_managers_) {
      rpc::ToTaskManager message = addressed();
      rpc::Deploy& deploy = *message.mutable_deploy();
      rpc::write(job.package, *deploy.mutable_package());
      deploy.set_fingerprint(first.fingerprint);
      deploy.set_public_job_id(public_id_);
      deploy.set_is_draining(first.is_draining);
      deploy.set_attachment_directory(attachment_directory);
      for (const auto& [uid, state] : first.operators) {
        rpc::Pair& pair = *deploy.add_coordinator_states();
        pair.set_key(uid);
        pair.set_value(state.coordinator);
      }
      for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        if (task_managers_.size() > 1) deploy.add_slot_addresses(slots[slot].data_address);
        if (slots[slot].task_manager == task_manager) add_tasks(job.job.graph, slot, first, deploy);
      }
      transport_.send(task_manager, message);
    }
  }

  void trigger_checkpoint(const Barrier& barrier) override {
    broadcast([&](rpc::ToTaskManager& message) {
      message.mutable_trigger_checkpoint()->set_id(barrier.id.value());
      message.mutable_trigger_checkpoint()->set_last_completed(barrier.last_completed.value());
      message.mutable_trigger_checkpoint()->set_is_restorable(barrier.is_restorable);
    });
  }
  void notify_checkpoint_complete(BarrierId barrier) override {
    broadcast([&](auto& message) { message.set_checkpoint_complete(barrier.value()); });
  }
  void notify_checkpoint_aborted(BarrierId barrier) override {
    broadcast([&](auto& message) { message.set_checkpoint_aborted(barrier.value()); });
  }
  void stop_reading() override {
    broadcast([](auto& message) { message.mutable_stop_reading(); });
  }
  void end_input() override {
    broadcast([](auto& message) { message.mutable_end_input(); });
  }
  void finish() override {
    broadcast([](auto& message) { message.mutable_finish(); });
  }
  void cancel() override {
    broadcast([](auto& message) { message.mutable_cancel(); });
  }

 private:
  static void add_tasks(const JobGraph& graph, std::size_t subtask, const Checkpoint& first,
                        rpc::Deploy& deploy) {
    const std::vector<Chain> chains = graph.chains();
    for (std::size_t chain = 0; chain < chains.size(); ++chain) {
      if (subtask >= graph.nodes()[chains[chain].front()].parallelism) continue;
      TaskSnapshot restored;
      for (const NodeIndex node : chains[chain]) {
        const auto found = first.operators.find(graph.nodes()[node].uid);
        if (found == first.operators.end()) continue;
        restored[found->first] = found->second.subtasks.at(subtask);
      }
      rpc::TaskDeployment& task = *deploy.add_tasks();
      rpc::write(TaskId{.chain = chain, .subtask = subtask}, *task.mutable_task());
      rpc::write(restored, *task.mutable_restored());
    }
  }

  rpc::ToTaskManager addressed() const {
    rpc::ToTaskManager message;
    message.set_job_id(job_id_);
    message.set_attempt(attempt_.value());
    return message;
  }

  template <typename Fill>
  void broadcast(Fill fill) {
    rpc::ToTaskManager message = addressed();
    fill(message);
    for (const TaskManagerId& task_manager : task_managers_) transport_.send(task_manager, message);
  }

  const std::string job_id_;
  const std::string public_id_;
  JobManagerTransport& transport_;
  Attempt attempt_;
  std::set<TaskManagerId> task_managers_;
};

}  // namespace

std::unique_ptr<TaskGateway> make_task_gateway(std::string job_id, std::string public_id,
                                               JobManagerTransport& transport) {
  return std::make_unique<RemoteTasks>(std::move(job_id), std::move(public_id), transport);
}

}  // namespace weir
