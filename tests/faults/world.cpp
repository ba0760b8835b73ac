#include "tests/faults/world.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>

namespace weir::e2e {

namespace fs = std::filesystem;

World::World(const fs::path& folder, Surroundings surroundings)
    : directory(fs::weakly_canonical(fs::absolute(folder))),
      brokers(directory),
      disk(directory / "disk"),
      etcd(surroundings == Surroundings::kHighlyAvailable
               ? std::make_unique<EtcdServer>(directory / "etcd")
               : nullptr),
      s3(etcd ? std::make_unique<S3Server>(directory / "s3") : nullptr),
      workload(brokers),
      weir({.directory = directory,
            .checkpoints = storage() / "checkpoints",
            .working_files = disk.scratch(),
            .environment = surroundings == Surroundings::kFaulty ? disk.environment() : Words(),
            .high_availability = high_availability_settings()}),
      bootstrap_servers_(surroundings == Surroundings::kFaulty ? network.address()
                                                               : broker_address()) {
  for (const std::string job : kJobs) {
    std::ofstream(directory / (job + ".sql")) << Workload::sql_of(job);
    submit(job);
  }
  await_health();
  restore_brokers();
}

Words World::high_availability_settings() const {
  if (!etcd) return {};
  Words settings = etcd->settings();
  for (const std::string& setting : s3->settings()) settings.push_back(setting);
  return settings;
}

Words World::run_words(const std::string& job, const std::string& recovery_policy) const {
  return {"run",   job + ".sql",
          "-p",    "2",
          "--var", "JOB=" + job,
          "--var", "KAFKA=" + bootstrap_servers_,
          "--var", "POLICY=" + recovery_policy};
}

void World::submit(const std::string& job, const std::string& recovery_policy) {
  Words words = run_words(job, recovery_policy);
  words.emplace_back("-d");
  weir.result_of(words);
}

std::unique_ptr<Process> World::run_embedded(const std::string& job,
                                             const fs::path& checkpoints) const {
  Words words = run_words(job, "fail");
  words.insert(words.end(), {"-D", "execution.checkpointing.dir=" + checkpoints.string(), "-D",
                             "rest.port=0", "-D", "metrics.port=0"});
  return weir.spawn(words);
}

fs::path World::checkpoints_of(const std::string& job) const {
  return storage() / "checkpoints" / job;
}

void World::await_output(const std::string& job) {
  weir.await(job + " commits new output",
             [&, tick = workload.now()] { return workload.progress_of(job) >= tick; });
}

void World::await_health() { await_tick(workload.now()); }

void World::await_tick(Tick tick) {
  std::string situation;
  const auto has_reached = [&](const std::string& job) {
    const JobView view = weir.job(job);
    situation = fmt::format("job {} is {} ({}) at tick {}; its last failure: {}", job, view.state,
                            view.detail, workload.progress_of(job), view.last_failure);
    if (view.state == "FAILED") throw std::runtime_error("a job needs an operator");
    return view.state == "RUNNING" && view.detail.empty() && workload.progress_of(job) >= tick;
  };
  try {
    weir.await(fmt::format("both jobs reach tick {}", tick),
               [&] { return std::ranges::all_of(kJobs, has_reached); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", error.what(), situation));
  }
}

void World::await_failure(const std::string& job, const Words& phrases) {
  weir.await(job + " fails", [&] { return weir.job(job).state == "FAILED"; });
  const std::string message = weir.job(job).last_failure;
  for (const std::string& phrase : phrases) {
    if (message.contains(phrase)) continue;
    throw std::runtime_error(
        fmt::format("{} failed without saying '{}': {}", job, phrase, message));
  }
}

void World::restore_brokers() {
  Words topics = {Workload::kInput, kOffsetsTopic, kTransactionsTopic};
  for (const std::string job : kJobs) topics.insert(topics.end(), {job, job + "-weir-commits"});
  brokers.restore(topics);
}

void World::check_savepoints() {
  const auto is_manifest = [](const fs::path& file) {
    return file.filename().string().starts_with("manifest-");
  };
  std::error_code none;
  for (const fs::path& savepoint : fs::directory_iterator(savepoints(), none)) {
    if (std::ranges::none_of(fs::directory_iterator(savepoint, none), is_manifest)) continue;
    const std::unique_ptr<Process> inspect = weir.spawn({"checkpoint", "inspect", savepoint});
    if (weir.finish(*inspect) != 0) throw std::runtime_error(inspect->log());
    fs::remove_all(savepoint);
  }
}

std::size_t World::verify() {
  await_tick(workload.finish());
  const Offsets ends = brokers.admin().end_offsets(Workload::kInput);
  for (const std::string job : kJobs) {
    weir.await(job + " has committed its offsets",
               [&] { return brokers.admin().group_offsets(job, Workload::kInput) == ends; });
    weir.result_of({"stop", job, savepoints()});
  }
  std::string report;
  std::size_t rows = 0;
  for (const std::string job : kJobs) {
    report += workload.anomalies_of(job);
    rows += workload.rows_expected_of(job);
  }
  if (!report.empty()) throw std::runtime_error(report);
  return rows;
}

}  // namespace weir::e2e
