#include "runtime/web/metrics_server.h"

#include <algorithm>
#include <arpa/inet.h>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>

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

class Collector {
 public:
  Collector(const MetricRegistry& registry, std::optional<FlinkNaming> flink_naming)
      : registry_(registry), flink_naming_(std::move(flink_naming)) {}

  std::vector<prometheus::MetricFamily> collect() const {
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

/// The address as it stands in a URL.
std::string host_of(const std::string& address) {
  in6_addr parsed{};
  if (inet_pton(AF_INET, address.c_str(), &parsed) == 1) return address;
  if (inet_pton(AF_INET6, address.c_str(), &parsed) == 1) return "[" + address + "]";
  throw UsageError("'metrics.bind-address' must be an IP address, not " + quote(address));
}

/// What prometheus-cpp's own server reports of itself.
struct ScrapeMetrics {
  prometheus::Registry registry;
  prometheus::Counter& bytes = prometheus::BuildCounter()
                                   .Name("exposer_transferred_bytes_total")
                                   .Help("Bytes of metrics that were served")
                                   .Register(registry)
                                   .Add({});
  prometheus::Counter& scrapes = prometheus::BuildCounter()
                                     .Name("exposer_scrapes_total")
                                     .Help("How often the metrics were served")
                                     .Register(registry)
                                     .Add({});
  prometheus::Summary& latencies =
      prometheus::BuildSummary()
          .Name("exposer_request_latencies")
          .Help("Microseconds that a scrape took")
          .Register(registry)
          .Add({}, prometheus::Summary::Quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}});
};

}  // namespace

struct MetricsServer::Exposer final : http::Service {
  Exposer(Collector served, const Health& probed) : collector(std::move(served)), health(probed) {}

  std::variant<std::size_t, http::Response> admit(const http::Request& /*head*/) override {
    return std::size_t{0};
  }

  http::Response answer(const http::Request& request) override {
    if (Health::is_probe(request)) return health.answer(request);
    if (!request.only_reads() || (request.path != "/metrics" && request.path != "/metrics/")) {
      return refusal(404, "this port serves /metrics, /healthz and /readyz");
    }
    const TimePoint start = Clock::now();
    const prometheus::TextSerializer serializer;
    std::string text =
        serializer.Serialize(own.registry.Collect()) + serializer.Serialize(collector.collect());
    own.scrapes.Increment();
    own.bytes.Increment(static_cast<double>(text.size()));
    own.latencies.Observe(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    return {.body = std::move(text), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }

  http::Response refusal(int status, const std::string& reason) override {
    return {status, reason + "\n", "text/plain; charset=utf-8"};
  }

  const Collector collector;
  const Health& health;
  ScrapeMetrics own;
  std::optional<http::Server> server;
};

MetricsServer::MetricsServer(const MetricRegistry& registry, const Health& health,
                             const ListenAddress& address, std::optional<FlinkNaming> flink_naming)
    : exposer_(std::make_unique<Exposer>(Collector(registry, std::move(flink_naming)), health)) {
  const std::string host = host_of(address.host);
  if (error_from([&] { exposer_->server.emplace(address, Access(), *exposer_); })) {
    throw UsageError(fmt::format(
        "cannot serve metrics on {}:{}: the port is in use, or the address is not this machine's. "
        "Change 'metrics.port' or 'metrics.bind-address'",
        host, address.port));
  }
  url_ = fmt::format("http://{}:{}/metrics", host, exposer_->server->port());
}

MetricsServer::~MetricsServer() = default;

}  // namespace weir
