#include "connectors/kafka/client/properties.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::kafka {
namespace {

using Conf = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;

/// A source or a sink reads these from its table.
constexpr auto kInterpreted = std::to_array<std::string_view>({
    "acks",
    "auto.commit.interval.ms",
    "auto.offset.reset",
    "commit.offsets.on.checkpoint",
    "enable.auto.commit",
    "group.id",
    "isolation.level",
    "max.poll.records",
    "partition.assignment.strategy",
    "partition.discovery.interval.ms",
    "transaction.timeout.ms",
});

/// Java's names, and librdkafka's aliases, with the one name that Weir uses.
constexpr auto kRenamed = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"client.id.prefix", "client.id"},
    {"compression.codec", "compression.type"},
    {"delivery.timeout.ms", "message.timeout.ms"},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
    {"max.request.size", "message.max.bytes"},
    {"metadata.max.age.ms", "topic.metadata.refresh.interval.ms"},
    {"queue.buffering.max.ms", "linger.ms"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
});

/// Java's properties that mean nothing to this client.
constexpr auto kWithoutEffect = std::to_array<std::string_view>({
    "default.api.timeout.ms",
    "exclude.internal.topics",
    "key.deserializer",
    "key.serializer",
    "max.block.ms",
    "metadata.max.idle.ms",
    "metric.reporters",
    "register.consumer.metrics",
    "register.producer.metrics",
    "value.deserializer",
    "value.serializer",
});

constexpr auto kForGroupMembers = std::to_array<std::string_view>({
    "group.instance.id",
    "group.protocol",
    "heartbeat.interval.ms",
    "max.poll.interval.ms",
    "session.timeout.ms",
});

/// Weir's guarantees rest on its own values of these; the last would load foreign code.
constexpr auto kReserved = std::to_array<std::string_view>({
    "auto.commit.enable",
    "delivery.report.only.error",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "enabled_events",
    "metadata.broker.list",
    "partitioner",
    "request.required.acks",
    "sticky.partitioning.linger.ms",
    "transactional.id",
    "plugin.library.paths",
});

bool is_java_only_security(std::string_view name) {
  return name == "sasl.jaas.config" || name.starts_with("ssl.truststore.") ||
         name == "ssl.keystore.type" || name.ends_with(".handler.class");
}

std::vector<std::string> known_names(std::string_view prefix) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    names.push_back(fmt::format("{}{}", prefix, name));
  };
  const Conf conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  std::size_t count = 0;
  const char** dump = rd_kafka_conf_dump(conf.get(), &count);
  for (std::size_t i = 0; i < count; i += 2) add(dump[i]);
  rd_kafka_conf_dump_free(dump, count);
  for (const std::string_view name : kInterpreted) add(name);
  for (const auto& [java, own] : kRenamed) {
    add(java);
    add(own);
  }
  for (const char* name : {"bootstrap.servers", "buffer.memory", "retries", "sasl.mechanism",
                           "sasl.username", "sasl.password", "ssl.ca.location"}) {
    add(name);
  }
  return names;
}

std::pair<std::string, std::string> translate(const OptionReader& options, std::string_view name,
                                              const std::string& value) {
  if (name == "buffer.memory") {
    const std::int64_t bytes =
        *options.integer(name, 1024, std::numeric_limits<std::int32_t>::max());
    return {"queue.buffering.max.kbytes", std::to_string(bytes / 1024)};
  }
  // Java's ways to say "the system's default" and "no batching" or "no check".
  if (name.ends_with("buffer.bytes") && value == "-1") return translate(options, name, "0");
  if (name == "batch.size" && value == "0") return {"batch.size", "1"};
  if (name == "ssl.endpoint.identification.algorithm" && value.empty()) {
    return {std::string(name), "none"};
  }
  for (const auto& [java, own] : kRenamed) {
    if (name == java) return {std::string(own), value};
  }
  return {std::string(name), value};
}

}  // namespace

Properties client_properties(const OptionMap& options, std::string_view prefix, Notices& notices) {
  const OptionReader reader(options, std::string(prefix));
  const Conf trial(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  Properties properties;
  for (const auto& [key, value] : options) {
    if (!key.starts_with(prefix)) continue;
    const std::string_view name = std::string_view(key).substr(prefix.size());
    if (std::ranges::contains(kInterpreted, name)) continue;
    if (std::ranges::contains(kWithoutEffect, name)) {
      notices.push_back(quote(key) + " has no effect: it configures Kafka's Java client");
      continue;
    }
    if (std::ranges::contains(kForGroupMembers, name)) {
      notices.push_back(quote(key) + " has no effect: a source never joins its group");
      continue;
    }
    if (std::ranges::contains(kReserved, name)) reader.fail(name, "cannot be set: Weir sets it");
    if (is_java_only_security(name)) {
      reader.fail(name,
                  "is not supported yet: use 'properties.sasl.username', "
                  "'properties.sasl.password' and, for a PEM file, 'properties.ssl.ca.location'");
    }
    auto [own_name, own_value] = translate(reader, name, std::string(trim(value)));
    if (is_secret_key(name)) own_value = value;
    std::array<char, 512> reason{};
    const rd_kafka_conf_res_t result = rd_kafka_conf_set(
        trial.get(), own_name.c_str(), own_value.c_str(), reason.data(), reason.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) reject_unknown_option(key, known_names(prefix));
    if (result != RD_KAFKA_CONF_OK) {
      reader.fail(name, is_secret_key(name) ? "is not valid"
                                            : "is not valid: " + printable(trim(reason.data())));
    }
    properties[own_name] = own_value;
  }
  properties["bootstrap.servers"] = reader.required("bootstrap.servers");
  return properties;
}

std::optional<std::int64_t> number_in(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found == properties.end() ? std::nullopt : parse_integer(found->second);
}

}  // namespace weir::kafka
