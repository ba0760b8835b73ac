#include "tests/faults/soak.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/faults/text.h"
#include "tests/faults/world.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

constexpr int kQuarters = 4;
constexpr int kSamplesPerQuarter = 45;
/// How much more the last quarter may use than the second. The first is for warming up.
constexpr double kTolerance = 1.1;

double sum_over_members(World& world, const std::function<double(const fs::path&)>& measure) {
  double sum = 0;
  for (int member = 0; member < WeirCluster::kMembers; ++member) {
    sum += measure(fmt::format("/proc/{}", world.weir.pid(member)));
  }
  return sum;
}

double status_field(World& world, std::string_view label) {
  return sum_over_members(world, [&](const fs::path& process) {
    return static_cast<double>(number_after(label, content_of(process / "status")).value());
  });
}

double open_files(World& world) {
  return sum_over_members(world, [](const fs::path& process) {
    return static_cast<double>(std::distance(fs::directory_iterator(process / "fd"), {}));
  });
}

/// Files come and go meanwhile.
double kibibytes_below(const fs::path& directory) {
  double sum = 0;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, gone)) {
    if (entry.is_directory(gone)) {
      sum += kibibytes_below(entry);
    } else if (const std::uintmax_t size = entry.file_size(gone); !gone) {
      sum += static_cast<double>(size) / 1024;
    }
  }
  return sum;
}

struct Measure {
  std::string_view name;
  double (*take)(World&);
  /// Asking Kafka takes a JVM, so that is done once in each quarter.
  bool is_costly = false;
};

constexpr std::array kMeasures = {
    Measure{"Resident memory, MiB", [](World& w) { return status_field(w, "VmRSS:") / 1024; }},
    Measure{"Threads", [](World& w) { return status_field(w, "Threads:"); }},
    Measure{"File descriptors", open_files},
    Measure{"Checkpoint directory, KiB",
            [](World& w) { return kibibytes_below(w.disk.durable()); }},
    Measure{"Working files, KiB", [](World& w) { return kibibytes_below(w.disk.scratch()); }},
    Measure{"Transactional ids",
            [](World& w) { return static_cast<double>(w.brokers.transactional_ids()); }, true},
};

using Means = std::array<double, kMeasures.size()>;

Means watch_quarter(World& world, std::chrono::milliseconds duration) {
  const auto start = std::chrono::steady_clock::now();
  Means means{};
  for (int sample = 1; sample <= kSamplesPerQuarter; ++sample) {
    std::this_thread::sleep_until(start + duration * sample / kSamplesPerQuarter);
    world.await_health();
    for (std::size_t index = 0; index < kMeasures.size(); ++index) {
      const Measure& measure = kMeasures[index];
      if (measure.is_costly && sample < kSamplesPerQuarter) continue;
      means[index] += measure.take(world) / (measure.is_costly ? 1 : kSamplesPerQuarter);
    }
  }
  return means;
}

}  // namespace

bool soak(World& world, std::chrono::minutes duration) {
  std::vector<Means> quarters;
  for (int quarter = 1; quarter <= kQuarters; ++quarter) {
    quarters.push_back(watch_quarter(world, std::chrono::milliseconds(duration) / kQuarters));
    fmt::println(stderr, "Quarter {}: {:.0f}", quarter, fmt::join(quarters.back(), ", "));
  }
  bool is_flat = true;
  fmt::println("{:<28}{:>10}{:>10}{:>10}{:>10}", "Mean in quarter", 1, 2, 3, 4);
  for (std::size_t index = 0; index < kMeasures.size(); ++index) {
    fmt::print("{:<28}", kMeasures[index].name);
    for (const Means& means : quarters) fmt::print("{:>10.0f}", means[index]);
    const bool grows = quarters.back()[index] > kTolerance * quarters[1][index];
    fmt::println("  {}", grows ? "GROWS" : "flat");
    is_flat &= !grows;
  }
  for (const char* job : kJobs) {
    const JobView view = world.weir.job(job);
    fmt::println("Job {}: {} checkpoints, {} restarts", job, view.checkpoints, view.restarts);
  }
  return is_flat;
}

}  // namespace weir::e2e
