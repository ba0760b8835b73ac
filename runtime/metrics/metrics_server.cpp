#include "runtime/metrics/metrics_server.h"

#include <algorithm>
#include <arpa/inet.h>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

prometheus::MetricType set_value(const MetricSample& sample, prometheus::ClientMetric& metric) {
  if (const auto* count = std::get_if<std::uint64_t>(&sample.value)) {
    metric.counter.value = static_cast<double>(*count);
    return prometheus::MetricType::Counter;
  }
  if (const auto* gauge = std::get_if<MetricSample::Gauge>(&sample.value)) {
    metric.gauge.value = gauge->value;
    return prometheus::MetricType::Gauge;
  }
  const auto& histogram = std::get<Histogram::Snapshot>(sample.value);
  metric.histogram.sample_count = histogram.count;
  metric.histogram.sample_sum = histogram.sum;
  for (std::size_t i = 0; i < histogram.upper_bounds.size(); ++i) {
    metric.histogram.bucket.push_back({histogram.cumulative_counts[i], histogram.upper_bounds[i]});
  }
  metric.histogram.bucket.push_back({histogram.count, std::numeric_limits<double>::infinity()});
  return prometheus::MetricType::Histogram;
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(const MetricRegistry& registry, std::optional<FlinkNaming> flink_naming)
      : registry_(registry), flink_naming_(std::move(flink_naming)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<MetricSample> samples = registry_.collect();
    if (flink_naming_) {
      std::ranges::move(flink_naming_->translate(samples), std::back_inserter(samples));
    }
    std::vector<prometheus::MetricFamily> families;
    for (const MetricSample& sample : samples) {
      if (families.empty() || families.back().name != sample.metric.name) {
        families.push_back(
            {.name = std::string(sample.metric.name), .help = std::string(sample.metric.help)});
      }
      prometheus::ClientMetric& metric = families.back().metric.emplace_back();
      // Prometheus refuses a whole scrape for one label that is not UTF-8.
      for (const auto& [name, value] : sample.labels) {
        metric.label.push_back({name, printable(value)});
      }
      families.back().type = set_value(sample, metric);
    }
    return families;
  }

 private:
  const MetricRegistry& registry_;
  const std::optional<FlinkNaming> flink_naming_;
};

/// The address as it stands in a URL. The web server would read anything else as its own options.
std::string host_of(const std::string& address) {
  in6_addr parsed{};
  if (inet_pton(AF_INET, address.c_str(), &parsed) == 1) return address;
  if (inet_pton(AF_INET6, address.c_str(), &parsed) == 1) return "[" + address + "]";
  throw UsageError("'metrics.bind-address' must be an IP address, not " + quote(address));
}

}  // namespace

struct MetricsServer::Exposer {
  Exposer(std::shared_ptr<Collector> served, const std::string& host, std::uint16_t port)
      : collector(std::move(served)), server(fmt::format("{}:{}", host, port)) {
    server.RegisterCollectable(collector);
  }

  std::shared_ptr<Collector> collector;
  prometheus::Exposer server;
};

MetricsServer::MetricsServer(const MetricRegistry& registry, const ListenAddress& address,
                             std::optional<FlinkNaming> flink_naming) {
  const auto collector = std::make_shared<Collector>(registry, std::move(flink_naming));
  const std::string host = host_of(address.host);
  const auto listens_on = [&](std::uint16_t candidate) {
    return !error_from([&] { exposer_ = std::make_unique<Exposer>(collector, host, candidate); });
  };
  if (!listens_on(address.port) && !(address.is_default_port && listens_on(0))) {
    throw UsageError(fmt::format(
        "cannot serve metrics on {}:{}: the port is in use, or the address is not this machine's. "
        "Change 'metrics.port' or 'metrics.bind-address'",
        host, address.port));
  }
  url_ = fmt::format("http://{}:{}/metrics", host, exposer_->server.GetListeningPorts().front());
}

MetricsServer::~MetricsServer() = default;

}  // namespace weir
