// Faults of what Weir stores, on its disk and in Kafka.

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>

#include "tests/faults/fault_kind.h"
#include "tests/faults/text.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

Injected fail_writes(World& world, int error, int spared, int count) {
  const int before = world.disk.failures();
  world.disk.fail(error, spared, count);
  return {[&world, before] { return world.disk.failures() > before; },
          [&world] { world.disk.repair(); }};
}

/// It counts even if it finds everything synced, which is then a kill of every process.
Injected lose_power(World& world, Dice& dice) {
  // So that all end at nearly one instant.
  for (int member = 0; member < WeirCluster::kMembers; ++member) world.weir.pause(member);
  for (int member = 0; member < WeirCluster::kMembers; ++member) world.weir.kill(member);
  world.disk.lose_power(dice);
  return {.end = [&world] { world.weir.supervise(); },
          .check = [&world] { world.check_savepoints(); }};
}

/// The newest manifest, and the files that it names.
std::vector<fs::path> files_of_newest_checkpoint(const fs::path& folder) {
  const auto number_of = [](const fs::path& file) {
    return number_after("manifest-", file.filename().string()).value_or(-1);
  };
  std::vector<fs::path> files(fs::recursive_directory_iterator(folder), {});
  const fs::path manifest = *std::ranges::max_element(files, {}, number_of);
  const std::string listing = content_of(manifest);
  std::erase_if(files, [&](const fs::path& file) {
    return file != manifest && !(fs::is_regular_file(file) &&
                                 listing.contains(file.filename().string()) && !fs::is_empty(file));
  });
  std::ranges::sort(files);
  return files;
}

/// The way out that Weir names is to restore the file.
Injected damage_checkpoint(World& world, Dice& dice, void (*damage)(std::string&, Dice&)) {
  const std::string job = dice.pick(kJobs);
  for (int member = 0; member < WeirCluster::kMembers; ++member) world.weir.kill(member);
  const fs::path file = dice.pick(files_of_newest_checkpoint(world.checkpoints_of(job)));
  const std::string sound = content_of(file);
  std::string damaged = sound;
  damage(damaged, dice);
  std::ofstream(file, std::ios::binary) << damaged;
  world.await_failure(job, {file.filename(), "restore this file"});
  std::ofstream(file, std::ios::binary) << sound;
  world.disk.sync(world.checkpoints_of(job));
  world.submit(job);
  return {};
}

void truncate(std::string& bytes, Dice& dice) { bytes.resize(dice.below(bytes.size())); }

void flip_bit(std::string& bytes, Dice& dice) {
  char& byte = bytes[dice.below(bytes.size())];
  byte = static_cast<char>(byte ^ 1 << dice.below(8));
}

/// The way out that Weir names is a policy. 'replay' may repeat the output of one checkpoint.
Injected delete_markers(World& world, Dice& dice) {
  const std::string job = dice.pick(kJobs);
  const Tick settled = world.workload.progress_of(job);
  // The second commit from now is of a checkpoint that knows all up to `settled` to be committed.
  world.await_output(job);
  world.await_output(job);
  world.brokers.admin().delete_topic(job + "-weir-commits");
  world.await_failure(job, {job + "-weir-commits", "sink.recovery.policy"});
  world.workload.allow_repeats(job, settled + 1, world.workload.now());
  world.submit(job, "replay");
  world.await_output(job);
  world.weir.result_of({"stop", job, world.savepoints()});
  world.submit(job);
  return {};
}

}  // namespace

std::vector<FaultKind> storage_faults() {
  using enum Company;
  return {
      {"full-disk", kJoins, 3,
       [](World& w, Dice& d) {
         return fail_writes(w, ENOSPC, d.below(30), std::numeric_limits<int>::max());
       }},
      {"failing-write", kJoins, 3,
       [](World& w, Dice& d) { return fail_writes(w, EIO, d.below(60), 1 + d.below(3)); }},
      {"power-loss", kJoins, 4, lose_power},
      {"truncated-checkpoint-file", kAlone, 2,
       [](World& w, Dice& d) { return damage_checkpoint(w, d, truncate); }},
      {"flipped-bit-in-checkpoint", kAlone, 2,
       [](World& w, Dice& d) { return damage_checkpoint(w, d, flip_bit); }},
      {"deleted-marker-topic", kAlone, 1, delete_markers},
  };
}

}  // namespace weir::e2e
