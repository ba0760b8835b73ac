#include "connectors/kafka/listener/metrics.h"

#include <utility>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace weir::listener {
namespace {

/// Names and help, in the order of Count.
constexpr auto kCounters = std::to_array<std::pair<const char*, const char*>>({
    {"weir_listener_records_handled_total", "Records that the listener has finished with"},
    {"weir_listener_failures_total", "Calls that threw, and records that could not be read"},
    {"weir_listener_records_dead_lettered_total", "Records sent to a dead-letter topic"},
    {"weir_listener_records_skipped_total", "Records given up without a dead letter"},
    {"weir_listener_commits_succeeded_total", "Offset commits or transactions that succeeded"},
    {"weir_listener_commits_failed_total", "Offset commits or transactions that failed"},
});

}  // namespace

Metrics::Metrics(prometheus::Registry& registry, std::string listener)
    : listener_(std::move(listener)) {
  const prometheus::Labels labels = {{"listener", listener_}};
  static_assert(kCounters.size() == std::tuple_size_v<decltype(counters_)>);
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    const auto& [name, help] = kCounters[i];
    counters_[i] = &prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add(labels);
  }
  calls_ = &prometheus::BuildHistogram()
                .Name("weir_listener_handler_duration_seconds")
                .Help("Time in a call of the listener")
                .Register(registry)
                .Add(labels, prometheus::Histogram::BucketBoundaries{0.0001, 0.001, 0.005, 0.025,
                                                                     0.1, 0.5, 2.5, 10, 60});
  running_ = &prometheus::BuildGauge()
                  .Name("weir_listener_running")
                  .Help("1 from the container's start until it stops or fails")
                  .Register(registry)
                  .Add(labels);
  lag_family_ = &prometheus::BuildGauge()
                     .Name("weir_listener_records_lag")
                     .Help("The readable end of a partition minus the listener's position")
                     .Register(registry);
}

void Metrics::add(Count count, std::size_t amount) {
  counters_[std::to_underlying(count)]->Increment(static_cast<double>(amount));
}

void Metrics::observe_call(std::chrono::duration<double> time) { calls_->Observe(time.count()); }

void Metrics::set_running(bool is_running) { running_->Set(is_running ? 1 : 0); }

void Metrics::set_lags(const kafka::Offsets& lags) {
  std::erase_if(lags_, [&](const auto& entry) {
    if (lags.contains(entry.first)) return false;
    lag_family_->Remove(entry.second);
    return true;
  });
  for (const auto& [partition, lag] : lags) {
    prometheus::Gauge*& gauge = lags_[partition];
    if (gauge != nullptr) {
      gauge->Set(static_cast<double>(lag));
    } else {
      gauge = &lag_family_->Add({{"listener", listener_},
                                 {"topic", partition.topic},
                                 {"partition", std::to_string(partition.partition)}},
                                static_cast<double>(lag));
    }
  }
}

}  // namespace weir::listener
