#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace weir {

using Labels = std::map<std::string, std::string, std::less<>>;

/// A metric's name and help text. Both must be string literals.
struct MetricName {
  std::string_view name;
  std::string_view help;
};

/// Safe from any thread. Add once per batch, not once per record.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// Safe from any thread.
class Histogram {
 public:
  struct Snapshot {
    std::vector<double> upper_bounds;
    /// Observations at or below each bound.
    std::vector<std::uint64_t> cumulative_counts;
    std::uint64_t count = 0;
    double sum = 0;
  };

  explicit Histogram(std::span<const double> upper_bounds);

  void observe(double value);
  Snapshot snapshot() const;

 private:
  mutable std::mutex mutex_;
  Snapshot state_;
};

/// Gives a gauge's value, or nothing while it is unknown. It runs on the collecting thread, and
/// must not call into the registry.
using GaugeReader = std::function<std::optional<double>()>;

/// Keeps a gauge registered. Once it is destroyed the gauge's reader is not running and never
/// runs again, so declare it after the data that the reader uses.
using GaugeHandle = std::shared_ptr<void>;

struct MetricSample {
  struct Gauge {
    double value;
  };

  MetricName metric;
  Labels labels;
  std::variant<std::uint64_t, Gauge, Histogram::Snapshot> value;
};

/// All metrics of a process; safe from any thread. Counters and histograms live until they are
/// forgotten, so they keep counting across a job's restarts.
class MetricRegistry {
 public:
  Counter& counter(MetricName metric, const Labels& labels);
  Histogram& histogram(MetricName metric, const Labels& labels, std::span<const double> bounds);
  /// The handle must not outlive the registry. A newer gauge of the same name and labels replaces
  /// an older one.
  [[nodiscard]] GaugeHandle gauge(MetricName metric, const Labels& labels, GaugeReader reader);

  /// Drops the series that have this label and value. Nothing may refer to them any more.
  void forget(std::string_view label, std::string_view value);

  /// Current values, with the samples of one metric next to each other.
  std::vector<MetricSample> collect() const;

 private:
  struct Series {
    MetricName metric;
    std::variant<Counter, Histogram, GaugeReader> source;
    std::uint64_t gauge_generation = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, Labels>, Series> series_;
  std::uint64_t gauges_registered_ = 0;
};

/// A registry and the labels of one job or subtask.
class MetricGroup {
 public:
  MetricGroup(MetricRegistry& registry, Labels labels)
      : registry_(&registry), labels_(std::move(labels)) {}

  MetricGroup with(Labels more) const {
    more.insert(labels_.begin(), labels_.end());
    return {*registry_, std::move(more)};
  }

  Counter& counter(MetricName metric) const { return registry_->counter(metric, labels_); }
  Histogram& histogram(MetricName metric, std::span<const double> bounds) const {
    return registry_->histogram(metric, labels_, bounds);
  }
  [[nodiscard]] GaugeHandle gauge(MetricName metric, GaugeReader reader) const {
    return registry_->gauge(metric, labels_, std::move(reader));
  }

 private:
  MetricRegistry* registry_;
  Labels labels_;
};

}  // namespace weir
