#include "runtime/metrics/metrics.h"

namespace weir {

Histogram::Histogram(std::span<const double> upper_bounds) {
  state_.upper_bounds.assign(upper_bounds.begin(), upper_bounds.end());
  state_.cumulative_counts.resize(upper_bounds.size());
}

void Histogram::observe(double value) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < state_.upper_bounds.size(); ++i) {
    if (value <= state_.upper_bounds[i]) ++state_.cumulative_counts[i];
  }
  ++state_.count;
  state_.sum += value;
}

Histogram::Snapshot Histogram::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Counter& MetricRegistry::counter(MetricName metric, const Labels& labels) {
  const std::scoped_lock lock(mutex_);
  Series& series = series_[{metric.name, labels}];
  series.metric = metric;
  return std::get<Counter>(series.source);
}

Histogram& MetricRegistry::histogram(MetricName metric, const Labels& labels,
                                     std::span<const double> bounds) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = series_.try_emplace({metric.name, labels});
  Series& series = entry->second;
  series.metric = metric;
  if (is_new) series.source.emplace<Histogram>(bounds);
  return std::get<Histogram>(series.source);
}

GaugeHandle MetricRegistry::gauge(MetricName metric, const Labels& labels, GaugeReader reader) {
  auto key = std::pair(metric.name, labels);
  std::uint64_t generation = 0;
  {
    const std::scoped_lock lock(mutex_);
    Series& series = series_[key];
    series.metric = metric;
    series.source.emplace<GaugeReader>(std::move(reader));
    generation = series.gauge_generation = ++gauges_registered_;
  }
  return {this, [this, key = std::move(key), generation](void* /*registry*/) {
            const std::scoped_lock lock(mutex_);
            const auto entry = series_.find(key);
            if (entry != series_.end() && entry->second.gauge_generation == generation) {
              series_.erase(entry);
            }
          }};
}

void MetricRegistry::forget(std::string_view label, std::string_view value) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(series_, [&](const auto& entry) {
    const Labels& labels = entry.first.second;
    const auto found = labels.find(label);
    return found != labels.end() && found->second == value;
  });
}

std::vector<MetricSample> MetricRegistry::collect() const {
  const std::scoped_lock lock(mutex_);
  std::vector<MetricSample> samples;
  for (const auto& [key, series] : series_) {
    const Labels& labels = key.second;
    if (const auto* counter = std::get_if<Counter>(&series.source)) {
      samples.emplace_back(series.metric, labels, counter->value());
    } else if (const auto* histogram = std::get_if<Histogram>(&series.source)) {
      samples.emplace_back(series.metric, labels, histogram->snapshot());
    } else if (const std::optional<double> value = std::get<GaugeReader>(series.source)()) {
      samples.emplace_back(series.metric, labels, MetricSample::Gauge{*value});
    }
  }
  return samples;
}

}  // namespace weir
