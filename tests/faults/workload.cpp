#include "tests/faults/workload.h"

#include <algorithm>
#include <chrono>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "tests/e2e/harness/checker.h"
#include "tests/e2e/harness/wait.h"
#include "tests/faults/broker_log.h"
#include "tests/faults/text.h"

namespace weir::e2e {
namespace {

using namespace std::chrono_literals;

constexpr int kKeys = 24;
constexpr int kOutputPartitions = 3;
constexpr auto kTickPause = 40ms;
/// As in windows.sql.
constexpr Tick kSlide = 4;
constexpr Tick kWindow = 40;
constexpr std::string_view kTickLabel = R"("tick":)";

std::string time_of(Tick tick) {
  constexpr std::chrono::sys_days kFirstDay = std::chrono::year(2024) / 1 / 1;
  return fmt::format("{:%F %T}", kFirstDay + std::chrono::seconds(tick));
}

std::string key_of(int key) { return fmt::format("key-{}", key); }

/// Irregular, so that a row that is lost and another that is counted twice do not cancel out.
std::int64_t amount_of(Tick tick, int key) {
  return static_cast<std::int64_t>(
      static_cast<std::uint64_t>(tick * kKeys + key) * 0x9E3779B97F4A7C15U >> 44);
}

Records rows_of(Tick tick) {
  Records rows;
  for (int key = 0; key < kKeys; ++key) {
    rows.push_back({.key = key_of(key),
                    .value = fmt::format(R"({{"k":"{}","tick":{},"ts":"{}","amount":{}}})",
                                         key_of(key), tick, time_of(tick), amount_of(tick, key)),
                    .partition = key % Workload::kPartitions});
  }
  return rows;
}

/// The result of a window, if the input has the ticks before `fed`.
Record window_of(Tick end, int key, Tick fed) {
  const Tick first = std::max<Tick>(0, end - kWindow);
  const Tick last = std::min(end, fed) - 1;
  std::int64_t total = 0;
  for (Tick tick = first; tick <= last; ++tick) total += amount_of(tick, key);
  return {.key = key_of(key),
          .value = fmt::format(R"({{"k":"{}","window_end":"{}","n":{},"total":{},"tick":{}}})",
                               key_of(key), time_of(end), last - first + 1, total, last)};
}

/// So late that no window has both it and an earlier tick, and that all of those close.
Tick closing_tick(Tick fed) { return fed + 2 * kWindow; }

}  // namespace

Workload::Workload(BrokerCluster& brokers) : brokers_(brokers) {
  brokers.admin().create_topic(kInput, kPartitions);
  for (const char* job : kJobs) {
    brokers.admin().create_topic(job, kOutputPartitions);
    outputs_[job].reader.emplace(job, kOutputPartitions, Isolation::kCommitted);
  }
  feeder_ = start(&Workload::feed);
  watcher_ = start(&Workload::watch);
}

std::string Workload::sql_of(const std::string& job) {
  return content_of("tests/faults/jobs/input.sql") +
         content_of("tests/faults/jobs/" + job + ".sql");
}

std::jthread Workload::start(void (Workload::*work)(const std::stop_token&)) {
  return std::jthread([this, work](const std::stop_token& stop) {
    try {
      (this->*work)(stop);
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  });
}

void Workload::feed(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    writer_.write(kInput, rows_of(fed_));
    ++fed_;
    std::this_thread::sleep_for(kTickPause);
  }
}

void Workload::watch(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
    const std::scoped_lock lock(mutex_);
    for (auto& [job, output] : outputs_) {
      const Records& seen = output.reader->records();
      for (; output.counted < seen.size(); ++output.counted) {
        const Record& record = seen[output.counted];
        Tick& newest = output.newest_by_key[record.key.value_or("")];
        newest = std::max(newest, number_after(kTickLabel, record.value).value_or(0));
      }
    }
  }
}

Tick Workload::progress_of(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const std::map<std::string, Tick>& newest = outputs_.at(job).newest_by_key;
  if (newest.size() < kKeys) return -1;
  return std::ranges::min_element(newest, {}, [](const auto& entry) { return entry.second; })
      ->second;
}

void Workload::allow_repeats(const std::string& job, Tick first, Tick last) {
  const std::scoped_lock lock(mutex_);
  outputs_.at(job).repeatable.emplace_back(first, last);
}

Tick Workload::finish() {
  feeder_ = {};
  writer_.write(kInput, rows_of(closing_tick(fed_)));
  return fed_ - 1;
}

Records Workload::expected_of(const std::string& job) const {
  Records rows;
  if (job == kCopyJob) {
    for (Tick tick = 0; tick <= fed_; ++tick) {
      for (Record& row : rows_of(tick < fed_ ? tick : closing_tick(tick))) {
        rows.push_back(std::move(row));
      }
    }
    return rows;
  }
  for (Tick end = kSlide; end - kWindow < fed_; end += kSlide) {
    for (int key = 0; key < kKeys; ++key) rows.push_back(window_of(end, key, fed_));
  }
  return rows;
}

std::string Workload::anomalies_of(const std::string& job) {
  watcher_ = {};
  Admin& admin = brokers_.admin();
  wait_until("no transaction is open on " + job, [&] { return !admin.has_open_transaction(job); });
  const Offsets ends = admin.end_offsets(job);
  const Outcomes outcomes = read_outcomes(brokers_, job);
  const Records expected = expected_of(job);
  Output& output = outputs_.at(job);
  const auto is_repeatable = [&](const std::string& value) {
    const Tick tick = number_after(kTickLabel, value).value_or(-1);
    return std::ranges::any_of(output.repeatable, [&](const auto& ticks) {
      return ticks.first <= tick && tick <= ticks.second;
    });
  };
  const auto judge = [&](std::string_view which, Reader& reader) {
    Anomalies found = find_anomalies(expected, reader.records_up_to(ends),
                                     {.results_begin = R"(,"n":)", .outcomes = &outcomes});
    std::erase_if(found.duplicated, is_repeatable);
    const std::string report = found.report();
    return report.empty() ? "" : fmt::format("The {} reader of {} saw:\n{}", which, job, report);
  };
  Reader last(job, kOutputPartitions, Isolation::kCommitted);
  return judge("live", *output.reader) + judge("final", last);
}

}  // namespace weir::e2e
