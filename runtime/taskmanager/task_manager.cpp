#include "runtime/taskmanager/task_manager.h"

#include <algorithm>
#include <thread>
#include <unistd.h>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "runtime/proto/control.pb.h"
#include "runtime/proto/release.h"
#include "runtime/taskmanager/deployment.h"
#include "state/storage/file_system.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReconnectPause = 250ms;
/// A little longer than the JobManager waits, so that it can say what happened.
constexpr Duration kCancelTimeout = 65s;
/// Long enough for a last scrape, and for a restart.
constexpr Duration kMetricsOutliveJob = 2min;

std::unique_ptr<Scheduler> make_scheduler([[maybe_unused]] std::size_t slots) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return make_thread_scheduler();
#else
  // A slot holds a task for each chain of a job, so a few slots can keep more threads busy.
  constexpr std::size_t kThreadsPerSlot = 4;
  return make_fiber_scheduler(
      std::min<std::size_t>(std::thread::hardware_concurrency(), slots * kThreadsPerSlot));
#endif
}

void check_terms(const rpc::Welcome& terms) {
  if (terms.release() != kRelease) {
    throw UsageError(
        fmt::format("the JobManager is of release {}, and this TaskManager of release {}",
                    quote(terms.release()), quote(kRelease)));
  }
  if (terms.probe_path().empty()) return;
  std::string content;
  const auto error = error_from(
      [&] { content = storage::read(terms.probe_path(), terms.probe_content().size()); });
  if (content == terms.probe_content()) return;
  if (error && error->restart_can_help()) throw Error(*error);
  throw UsageError(fmt::format(
      "this TaskManager does not see the JobManager's 'execution.checkpointing.dir', which all "
      "processes must share at one path: {}",
      error ? error->what() : quote_path(terms.probe_path()) + " is another file here"));
}

}  // namespace

TaskManager::TaskManager(TaskManagerConfig config, TaskManagerTransport& transport,
                         ExchangeService& exchange, MetricRegistry& metrics)
    : config_(std::move(config)),
      transport_(transport),
      exchange_(exchange),
      metrics_(metrics),
      state_(make_state_resources(config_.state)),
      scheduler_(make_scheduler(config_.slots)) {
  loop_.post([this] { connect(); });
}

TaskManager::~TaskManager() {
  loop_.shut_down();
  transport_.disconnect();
  for (const auto& [key, deployment] : deployments_) deployment->cancel();
}

void TaskManager::connect() {
  const auto post = [this, connection = ++connection_](auto work) {
    loop_.post([this, connection, work = std::move(work)] {
      if (connection == connection_) work();
    });
  };
  silent_beats_ = 0;
  const std::optional<Error> error = error_from([&] {
    transport_.connect({.on_message =
                            [this, post](rpc::ToTaskManager message) {
                              post([this, message = std::move(message)] { handle(message); });
                            },
                        .on_lost =
                            [this, post](const std::string& reason) {
                              post([this, reason] { lose_job_manager(reason); });
                            }});
  });
  if (error) return lose_job_manager(error->what());
  rpc::ToJobManager hello;
  hello.mutable_hello();
  transport_.send(hello);
  loop_.post_after(heartbeat_.timeout, [this, connection = connection_] {
    if (connection == connection_ && !is_member_ && !is_embedded())
      lose_job_manager("it does not answer");
  });
}

void TaskManager::lose_job_manager(const std::string& reason) {
  ++connection_;
  transport_.disconnect();
  if (is_member_.exchange(false)) {
    log::warn(fmt::format("Lost {}: {}. Stopping all tasks, and registering again",
                          config_.name_job_manager(), reason));
    for (const auto& [key, deployment] : deployments_) cancel(key);
  } else if (!has_joined_ && reason.contains("'security.token'")) {
    return config_.on_fatal(
        UsageError(fmt::format("{} says that {}", config_.name_job_manager(), reason)));
  } else if (reason != std::exchange(last_refusal_, reason)) {
    log::warn(fmt::format("Waiting for {}: {}", config_.name_job_manager(), reason));
  }
  loop_.post_after(kReconnectPause, [this] { connect(); });
}

void TaskManager::beat() {
  if (heartbeat_.timeout > 0ms && silent_beats_++ * heartbeat_.interval >= heartbeat_.timeout) {
    return lose_job_manager(
        fmt::format("it was silent for 'heartbeat.timeout' ({})", to_text(heartbeat_.timeout)));
  }
  rpc::ToJobManager message;
  message.mutable_heartbeat();
  transport_.send(message);
  if (!deployments_.empty()) {
    const std::vector<MetricSample> samples = metrics_.collect();
    for (const auto& [key, deployment] : deployments_) deployment->report_figures(samples);
  }
  loop_.post_after(heartbeat_.interval, [this, connection = connection_] {
    if (connection == connection_) beat();
  });
}

void TaskManager::handle(const rpc::ToTaskManager& message) {
  silent_beats_ = 0;
  if (message.has_welcome()) return join(message);
  if (message.has_deploy()) return deploy(message);
  const auto found = deployments_.find({message.job_id(), Attempt(message.attempt())});
  if (found == deployments_.end()) return;
  message.has_cancel() ? cancel(found->first) : found->second->handle(message);
}

void TaskManager::join(const rpc::ToTaskManager& message) {
  const rpc::Welcome& terms = message.welcome();
  if (const std::optional<Error> error = error_from([&] { check_terms(terms); })) {
    return error->restart_can_help() ? lose_job_manager(error->what()) : config_.on_fatal(*error);
  }
  if (is_member_.exchange(true)) return;
  has_joined_ = true;
  id_ = terms.task_manager_id();
  last_refusal_.clear();
  heartbeat_ = {Duration(terms.heartbeat_interval_ms()), Duration(terms.heartbeat_timeout_ms())};

  rpc::ToJobManager answer;
  rpc::Registration& offer = *answer.mutable_registration();
  offer.set_slots(config_.slots);
  offer.set_data_address(config_.data_address);
  offer.set_cores(std::thread::hardware_concurrency());
  offer.set_memory(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  transport_.send(answer);
  if (!is_embedded()) {
    log::info(fmt::format("Registered with {} as TaskManager {}, with {}",
                          config_.name_job_manager(), printable(terms.task_manager_id()),
                          count_of(config_.slots, "slot")));
  }
  beat();
}

void TaskManager::deploy(const rpc::ToTaskManager& message) {
  const DeploymentKey key{message.job_id(), Attempt(message.attempt())};
  for (const auto& [other, deployment] : deployments_) {
    if (other.first != key.first) continue;
    if (other.second >= key.second) return;
    cancel(other);
  }
  auto& deployment = deployments_[key] = std::make_unique<Deployment>(
      key.first, key.second,
      Deployment::Services{*scheduler_, exchange_, state_, metrics_, transport_, loop_, id_},
      [this, key] { loop_.post([this, key] { retire(key); }); });
  deployment->start(message, [&](const JobPackage& package) {
    Job job = config_.loader(package);
    if (is_embedded()) return job;
    const std::string& name = job.config.name;
    if (measured_jobs_[name] != key.first) forget_metrics_unless_in_use(name);
    measured_jobs_[name] = key.first;
    log::info(fmt::format("Starting {} of job {}, attempt {}",
                          count_of(message.deploy().tasks_size(), "task"), quote(name),
                          key.second.value()));
    return job;
  });
}

void TaskManager::cancel(const DeploymentKey& key) {
  deployments_.at(key)->cancel();
  loop_.post_after(kCancelTimeout, [this, key] {
    if (is_embedded() || !deployments_.contains(key)) return;
    config_.on_fatal(PermanentError(
        fmt::format("tasks of job {} did not stop within {} of their cancellation",
                    quote(deployments_.at(key)->job_name()), to_text(kCancelTimeout))));
  });
}

void TaskManager::retire(const DeploymentKey& key) {
  const auto retired = deployments_.extract(key);
  retired.mapped()->report_end();
  const std::string name = retired.mapped()->job_name();
  if (is_embedded() || name.empty()) return;
  log::info(
      fmt::format("The tasks of job {}, attempt {}, have ended", quote(name), key.second.value()));
  loop_.post_after(kMetricsOutliveJob, [this, name] { forget_metrics_unless_in_use(name); });
}

void TaskManager::forget_metrics_unless_in_use(const std::string& job_name) {
  const auto name_of = [](const auto& entry) { return entry.second->job_name(); };
  if (std::ranges::contains(deployments_, job_name, name_of)) return;
  metrics_.forget("job_name", job_name);
  measured_jobs_.erase(job_name);
}

}  // namespace weir
