#include "runtime/jobmanager/job_manager.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/location.h"
#include "base/log.h"
#include "base/text.h"
#include "runtime/jobmanager/hosted_job.h"
#include "runtime/proto/control.pb.h"

namespace weir {
namespace {

using Outcome = JobResult::Outcome;

constexpr std::size_t kEndedJobsKept = 100;
constexpr std::size_t kOperationsKept = 1000;
constexpr std::ptrdiff_t kMostLiveJobs = 1000;

/// `jobs` is null in an embedded run.
std::unique_ptr<CheckpointStore> open_store(const JobConfig& config, const JobStore* jobs,
                                            bool is_from_predecessor) {
  const CheckpointConfig& checkpoints = config.checkpoints;
  if (!checkpoints.interval) {
    std::error_code ignored;
    return open_memory_store(jobs == nullptr ? std::filesystem::temp_directory_path(ignored) / "."
                                             : checkpoints.directory.c_str());
  }
  const Tenure* const tenure = jobs != nullptr ? jobs->tenure() : nullptr;
  std::unique_ptr<CheckpointStore> store =
      open_directory_store(checkpoints.directory, config.name, checkpoints.retained,
                           tenure != nullptr && is_from_predecessor ? storage::Taking::kByForce
                                                                    : storage::Taking::kIfFree);
  return tenure != nullptr ? fence(std::move(store), *tenure) : std::move(store);
}

void log_end(const std::string& name, const JobResult& result) {
  const log::Scope scope(std::make_shared<const log::Context>(name));
  if (result.error)
    return log::error(fmt::format("Job {} failed: {}", quote(name), result.error->what()));
  log::info(fmt::format("Job {} {}", quote(name),
                        result.outcome == Outcome::kCancelled ? "was cancelled"
                        : result.outcome == Outcome::kStopped ? "has stopped"
                                                              : "has finished"));
}

}  // namespace

template <typename Work>
auto JobManager::call(Work work) {
  const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future();
  loop_.post([task] { (*task)(); });
  return result.get();
}

JobManager::JobManager(JobManagerConfig config, JobManagerTransport& transport,
                       MetricRegistry& metrics)
    : config_(std::move(config)),
      transport_(transport),
      metrics_(metrics),
      roster_(config_.heartbeat,
              config_.store != nullptr ? std::optional(config_.store->probe()) : std::nullopt,
              {.on_joined = [this] { start_waiting_jobs(); },
               .on_lost =
                   [this](const TaskManagerId& id, const Error& error) {
                     for (const Entry& entry : jobs_) {
                       if (entry.live) entry.live->master()->on_task_manager_lost(id, error);
                     }
                   }},
              loop_, transport) {
  const std::optional<Error> error = error_from([&] {
    transport_.listen(
        {.on_message =
             [this](const TaskManagerId& from, rpc::ToJobManager message) {
               loop_.post([this, from, message = std::move(message)] { handle(from, message); });
             },
         .on_lost =
             [this](const TaskManagerId& id, const std::string& reason) {
               loop_.post([this, id, reason] { roster_.lose(id, reason); });
             }});
    if (config_.store == nullptr) return;
    for (const JobStore::Entry& entry : config_.store->load()) take_up(entry);
  });
  if (!error) return;
  loop_.shut_down();
  transport_.stop_listening();
  throw Error(*error);
}

JobManager::~JobManager() {
  loop_.shut_down();
  transport_.stop_listening();
}

std::shared_ptr<const PlannedJob> JobManager::plan(JobPackage package) const {
  Job job = config_.loader(package);
  return std::make_shared<const PlannedJob>(std::move(package), std::move(job));
}

std::string JobManager::submit(Submission submission) {
  std::string id = random_id();
  host(id,
       std::make_shared<const PlannedJob>(std::move(submission.package), std::move(submission.job)),
       {.fresh = submission.fresh}, std::move(submission.on_end), nullptr);
  return id;
}

std::string JobManager::submit(SubmittedJob submitted) {
  if (config_.store == nullptr) {
    throw UsageError(
        "that address is an embedded run's, which takes no other jobs. Start a cluster with 'weir "
        "jobmanager'");
  }
  OptionMap& defaults = submitted.package.defaults;
  defaults = with_current_keys(defaults);
  defaults.insert(config_.job_defaults.begin(), config_.job_defaults.end());
  std::string id = random_id();
  host(id, plan(submitted.package), {.fresh = submitted.fresh}, nullptr, &submitted);
  return id;
}

void JobManager::take_up(const JobStore::Entry& entry) {
  std::string name = entry.job.package.file_name;
  const std::optional<Error> error = error_from([&] {
    const std::shared_ptr<const PlannedJob> planned = plan(entry.job.package);
    name = planned->job.config.name;
    if (entry.has_started && !planned->job.config.checkpoints.interval) {
      log::warn(
          fmt::format("Job {} has no checkpoints, so it starts again as it was submitted, and may "
                      "repeat or miss rows",
                      quote(name)));
    }
    host(entry.id, planned, {.fresh = entry.job.fresh, .is_taken_up = entry.has_started}, nullptr,
         nullptr);
  });
  if (!error) return;
  // The JobManager ends, and the one that its supervisor starts tries again.
  if (error->restart_can_help()) throw Error(*error);
  // Left in the store, it would come back one day in place of a newer job of its name.
  config_.store->remove(entry.id);
  const PermanentError cause(fmt::format(
      "it cannot be taken up: {}. Submit it again, and it resumes by its name", error->what()));
  const std::int64_t now = epoch_millis_now();
  const JobStatus failed{.id = entry.id,
                         .name = name,
                         .state = JobState::kFailed,
                         .submitted_at = now,
                         .entered_at = {{JobState::kFailed, now}},
                         .failures = {{.time = now, .error = cause}},
                         .result = JobResult{.error = cause}};
  log_end(name, *failed.result);
  call([&] { jobs_.push_back({.status = failed}); });
}

void JobManager::host(const std::string& id, std::shared_ptr<const PlannedJob> planned,
                      const StartOptions& options, std::function<void(const JobResult&)> on_end,
                      const SubmittedJob* to_store) {
  const std::string name = planned->job.config.name;
  const JobStore* store = config_.store;
  const std::scoped_lock lock(submitting_);
  call([&] {
    if (is_suspending_) throw TransientError("the JobManager is shutting down");
    if (std::ranges::count_if(jobs_, [](const Entry& entry) { return entry.live != nullptr; }) >=
        kMostLiveJobs) {
      throw UsageError(
          fmt::format("the cluster already has the limit of {} jobs", with_commas(kMostLiveJobs)));
    }
    for (const Entry& entry : jobs_) {
      if (!entry.live || entry.status.name != name) continue;
      throw UsageError(
          fmt::format("job {} is already running, with id {}. Stop that one, or give this one "
                      "another 'pipeline.name'",
                      quote(name), entry.status.id));
    }
    if (store != nullptr) metrics_.forget("job_name", name);
  });
  std::unique_ptr<CheckpointStore> checkpoints =
      open_store(planned->job.config, store, to_store == nullptr);
  if (to_store != nullptr) store->add(id, *to_store);

  HostedJob::Hooks hooks{.on_slots_wanted = [this] { start_waiting_jobs(); },
                         .on_end =
                             [this, id, on_end = std::move(on_end)](const JobResult& result) {
                               retire(id, result);
                               if (on_end) on_end(result);
                             },
                         .on_recovered =
                             [store, id](const PlannedJob& job) {
                               if (store != nullptr)
                                 store->mark_started(id, job.job.config.parallelism);
                             }};
  call([&] {
    const log::Scope scope(std::make_shared<const log::Context>(name));
    jobs_.push_back(
        {std::make_shared<HostedJob>(id, std::move(planned), options, std::move(checkpoints),
                                     std::move(hooks), loop_, transport_, metrics_),
         {.id = id, .name = name}});
    if (store != nullptr) {
      log::info(fmt::format("Job {} {}, with id {}", quote(name),
                            to_store != nullptr ? "was submitted" : "is taken up", id));
    }
    start_waiting_jobs();
  });
}

void JobManager::stop(const std::string& job) {
  call([&] {
    if (const Entry& entry = find(job); entry.live) entry.live->master()->stop();
  });
}

void JobManager::cancel(const std::string& job) {
  const std::string id = call([&] { return find(job).status.id; });
  // First, so that no later JobManager brings the job back.
  if (config_.store != nullptr) config_.store->remove(id);
  call([&] {
    if (const Entry& entry = find(id); entry.live) entry.live->master()->cancel();
  });
}

void JobManager::suspend(Duration patience) {
  call([&] {
    is_suspending_ = true;
    for (const Entry& entry : jobs_) {
      if (!entry.live) continue;
      const HostedJob::Master master = entry.live->master();
      if (master->is_stopping()) continue;
      master->phase() == JobPhase::kRunning ? master->stop() : master->cancel();
    }
  });
  const auto is_live = [](const Entry& entry) { return entry.live != nullptr; };
  for (const Deadline deadline(patience, {}); !deadline.expired();
       deadline.back_off(Duration(20))) {
    if (call([&] { return std::ranges::none_of(jobs_, is_live); })) return;
  }
}

std::string JobManager::new_savepoint_path(const std::string& job, const std::string& directory) {
  const auto [id, planned] = call([&] {
    HostedJob& hosted = find_live(job);
    return std::pair(hosted.id(), hosted.master()->planned());
  });
  const std::optional<std::string> chosen =
      directory.empty() ? planned->job.config.checkpoints.savepoint_directory
                        : parse_location(directory);
  if (!chosen) {
    throw UsageError("a savepoint's directory " + complaint_about_location(directory));
  }
  // Tried now, so that a slip stops no job.
  const std::string parent = absolute_location(*chosen);
  if (const auto error =
          error_from([&] { storage::file_system_of(parent).check_writable(parent); })) {
    throw Error(error->restart_can_help() ? ErrorKind::kTransient : ErrorKind::kUsage,
                error->what());
  }
  const std::string path =
      fmt::format("{}/savepoint-{}-{}", parent, id.substr(0, 6), random_id().substr(0, 12));
  return is_on_s3(path) ? path : std::filesystem::path(path).lexically_normal().string();
}

std::string JobManager::begin_savepoint(const std::string& job, const std::string& directory) {
  const std::string path = new_savepoint_path(job, directory);
  return call([&] { return remember(find_live(job).savepoint(path)); });
}

std::string JobManager::begin_stop(const std::string& job, const std::string& directory,
                                   bool drain) {
  const std::string path = new_savepoint_path(job, directory);
  return call([&] { return remember(find_live(job).stop(path, drain)); });
}

std::string JobManager::begin_rescale(const std::string& job, std::size_t parallelism) {
  const auto [id, before] = call([&] {
    HostedJob& hosted = find_live(job);
    return std::pair(hosted.id(), hosted.master()->planned());
  });
  JobPackage package = before->package;
  package.overrides["parallelism.default"] = std::to_string(parallelism);
  const std::shared_ptr<const PlannedJob> planned = plan(std::move(package));
  const std::string name = quote(before->job.config.name);
  const std::size_t needed = planned->job.graph.slots_needed();
  if (needed < parallelism) {
    throw UsageError(
        fmt::format("job {} sets the parallelism of all its operators itself, so it stays at {}",
                    name, needed));
  }
  return call([&] {
    HostedJob& hosted = find_live(id);
    const std::size_t available = roster_.slots().free_slots() + roster_.slots().slots_of(id);
    if (needed > available) {
      throw PermanentError(
          fmt::format("cannot rescale job {}: it would need {}, and the cluster has {} for it",
                      name, count_of(needed, "slot"), available));
    }
    return remember(hosted.rescale(planned));
  });
}

OperationStatus JobManager::operation(const std::string& id) {
  return call([&] {
    const auto found =
        std::ranges::find(operations_, id, [](const auto& entry) { return entry.first; });
    if (found == operations_.end()) throw NotFoundError("there is no operation " + quote(id));
    return *found->second;
  });
}

std::vector<JobStatus> JobManager::jobs() {
  return call([&] {
    std::vector<JobStatus> all;
    all.reserve(jobs_.size());
    for (const Entry& entry : jobs_) all.push_back(status_of(entry));
    return all;
  });
}

JobStatus JobManager::status(const std::string& job) {
  return call([&] { return status_of(find(job)); });
}

std::vector<TaskManagerStatus> JobManager::task_managers() {
  return call([&] { return roster_.statuses(); });
}

JobManager::Entry& JobManager::find(const std::string& job) {
  for (Entry& entry : jobs_) {
    if (entry.status.id == job) return entry;
  }
  std::vector<std::string> names;
  for (Entry& entry : jobs_ | std::views::reverse) {
    if (entry.status.name == job) return entry;
    names.push_back(entry.status.name);
  }
  throw NotFoundError(fmt::format("there is no job {}{}", quote(job), did_you_mean(job, names)));
}

HostedJob& JobManager::find_live(const std::string& job) {
  const Entry& entry = find(job);
  if (!entry.live)
    throw PermanentError(fmt::format("job {} has already ended", quote(entry.status.name)));
  return *entry.live;
}

JobStatus JobManager::status_of(const Entry& entry) {
  return entry.live ? entry.live->status(roster_.slots().free_slots()) : entry.status;
}

std::string JobManager::remember(Operation operation) {
  if (operations_.size() == kOperationsKept) operations_.pop_front();
  return operations_.emplace_back(random_id(), std::move(operation)).first;
}

void JobManager::handle(const TaskManagerId& from, const rpc::ToJobManager& message) {
  if (!roster_.handle(from, message)) return;
  for (const Entry& entry : jobs_) {
    if (entry.live && entry.live->wire_id() == message.job_id()) return entry.live->handle(message);
  }
}

void JobManager::start_waiting_jobs() {
  auto waiting = jobs_ | std::views::filter([](const Entry& entry) {
                   return entry.live && entry.live->master()->phase() == JobPhase::kWaitingForSlots;
                 });
  // What a later job held may be just what an earlier one lacks.
  for (const Entry& entry : waiting) roster_.slots().give_back(entry.status.id);
  for (const Entry& entry : waiting) {
    const HostedJob::Master master = entry.live->master();
    const std::size_t needed = master->planned()->job.graph.slots_needed();
    if (auto slots = roster_.slots().take(entry.status.id, needed))
      master->grant(std::move(*slots));
  }
}

void JobManager::retire(const std::string& id, const JobResult& result) {
  Entry& entry = find(id);
  const bool is_suspended = is_suspending_ && !entry.live->was_stopped_by_user() &&
                            result.outcome != Outcome::kFinished &&
                            result.outcome != Outcome::kAlreadyFinished;
  entry.status = status_of(entry);
  // This frees the job's name before anyone hears that it has ended.
  entry.live.reset();
  roster_.slots().give_back(id);
  if (is_suspended) {
    entry.status.state = JobState::kSuspended;
    entry.status.result.reset();
    return;
  }
  if (config_.store != nullptr) {
    log_end(entry.status.name, result);
    if (const auto error = error_from([&] { config_.store->remove(id); }))
      log::error(error->what());
  }
  forget_oldest_job();
  start_waiting_jobs();
}

void JobManager::forget_oldest_job() {
  const auto has_ended = [](const Entry& entry) { return entry.status.result.has_value(); };
  if (std::cmp_less_equal(std::ranges::count_if(jobs_, has_ended), kEndedJobsKept)) return;
  const auto oldest = std::ranges::min_element(jobs_, {}, [&](const Entry& entry) {
    return has_ended(entry) ? entry.status.entered_at.at(entry.status.state) : INT64_MAX;
  });
  const std::string name = oldest->status.name;
  jobs_.erase(oldest);
  const auto name_of = [](const Entry& entry) { return entry.status.name; };
  if (!std::ranges::contains(jobs_, name, name_of)) metrics_.forget("job_name", name);
}

}  // namespace weir
