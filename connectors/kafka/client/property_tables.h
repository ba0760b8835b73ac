#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

/// What becomes of each property whose name or meaning is not simply librdkafka's. Only
/// properties.cpp includes this header.
namespace weir::kafka {

/// A source or a sink reads these from its table.
inline constexpr auto kInterpreted = std::to_array<std::string_view>({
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

/// Weir's guarantees rest on its own values of these; the last would load foreign code.
inline constexpr auto kReserved = std::to_array<std::string_view>({
    "auto.commit.enable",
    "delivery.report.only.error",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "enabled_events",
    "metadata.broker.list",
    "partitioner",
    "request.required.acks",
    "sticky.partitioning.linger.ms",
    "plugin.library.paths",
});

struct Renamed {
  std::string_view name;
  std::string_view own_name;
};

/// Java's names, and librdkafka's aliases, with the one name that Weir uses.
inline constexpr auto kRenamed = std::to_array<Renamed>({
    {"buffer.memory", "queue.buffering.max.kbytes"},
    {"client.id.prefix", "client.id"},
    {"compression.codec", "compression.type"},
    {"compression.gzip.level", "compression.level"},
    {"compression.lz4.level", "compression.level"},
    {"compression.zstd.level", "compression.level"},
    {"delivery.timeout.ms", "message.timeout.ms"},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
    {"max.in.flight", "max.in.flight.requests.per.connection"},
    {"max.request.size", "message.max.bytes"},
    {"message.send.max.retries", "retries"},
    {"metadata.max.age.ms", "topic.metadata.refresh.interval.ms"},
    {"queue.buffering.max.ms", "linger.ms"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"sasl.mechanisms", "sasl.mechanism"},
    {"sasl.oauthbearer.assertion.template.file", "sasl.oauthbearer.assertion.jwt.template.file"},
    {"sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"},
    {"sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
});

/// A value that means the same in other words.
struct Respelt {
  std::string_view name;
  std::string_view value;
  std::string_view own_value;
};

inline constexpr auto kRespelt = std::to_array<Respelt>({
    {"batch.size", "0", "1"},
    {"client.dns.lookup", "default", "use_all_dns_ips"},
    // Java's default level stands for LZ4's fast mode, and librdkafka's 9 for a very slow one.
    {"compression.lz4.level", "9", "-1"},
    {"connections.max.idle.ms", "-1", "0"},
    {"fetch.min.bytes", "0", "1"},
    {"receive.buffer.bytes", "-1", "0"},
    {"send.buffer.bytes", "-1", "0"},
    {"ssl.endpoint.identification.algorithm", "", "none"},
});

/// What librdkafka takes of a number for which Java takes more.
struct Narrower {
  std::string_view name;
  std::int64_t least;
  std::int64_t most;
};

inline constexpr std::int64_t kLargestInt = std::numeric_limits<std::int32_t>::max();

inline constexpr auto kNarrower = std::to_array<Narrower>({
    {"buffer.memory", 1024, kLargestInt * 1024},
    {"compression.lz4.level", 1, 12},
    {"compression.zstd.level", 1, 12},
    {"connections.max.idle.ms", 0, kLargestInt},
    {"fetch.max.bytes", 1000, 2'147'483'135},
    {"fetch.max.wait.ms", 0, 300'000},
    {"fetch.min.bytes", 1, 100'000'000},
    {"linger.ms", 0, 900'000},
    {"max.in.flight.requests.per.connection", 0, 1'000'000},
    {"max.partition.fetch.bytes", 1, 1'000'000'000},
    {"max.request.size", 1000, 1'000'000'000},
    {"metadata.max.age.ms", 100, 3'600'000},
    {"metadata.recovery.rebootstrap.trigger.ms", 0, kLargestInt},
    {"receive.buffer.bytes", 0, 100'000'000},
    {"reconnect.backoff.max.ms", 0, 3'600'000},
    {"reconnect.backoff.ms", 0, 3'600'000},
    {"request.timeout.ms", 10, 900'000},
    {"retry.backoff.max.ms", 1, 300'000},
    {"retry.backoff.ms", 1, 300'000},
    {"send.buffer.bytes", 0, 100'000'000},
    {"socket.connection.setup.timeout.ms", 1000, kLargestInt},
});

/// Properties of Java's clients, past and present, and of Flink, that have no equivalent.
struct WithoutEffect {
  std::string_view reason;
  /// With spaces between them. One that ends in a dot stands for all that start so.
  std::string_view names;
};

inline constexpr auto kWithoutEffect = std::to_array<WithoutEffect>({
    {"it configures Kafka's Java client",
     "block.on.buffer.full bootstrap.controllers default.api.timeout.ms exclude.internal.topics "
     "interceptor.classes internal.auto.downgrade.txn.commit internal.leave.group.on.close "
     "internal.throw.on.fetch.stable.offset.unsupported max.block.ms metadata.fetch.timeout.ms "
     "metadata.max.idle.ms sasl.kerberos.ticket.renew.jitter "
     "sasl.kerberos.ticket.renew.window.factor security.providers "
     "socket.connection.setup.timeout.max.ms timeout.ms transaction.two.phase.commit.enable "
     "zookeeper.connect"},
    {"write ${NAME} to take a value from the environment", "config.providers config.providers."},
    {"the table's format reads and writes records",
     "key.deserializer key.serializer value.deserializer value.serializer"},
    {"Weir serves its own metrics",
     "auto.include.jmx.reporter metric.reporters metrics.context. metrics.num.samples "
     "metrics.recording.level metrics.sample.window.ms register.consumer.metrics "
     "register.producer.metrics"},
    {"a source never joins its group",
     "group.instance.id group.protocol group.remote.assignor heartbeat.interval.ms "
     "max.poll.interval.ms session.timeout.ms share.acknowledgement.mode share.acquire.mode"},
    {"'sink.partitioner' chooses the partitions",
     "partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms "
     "partitioner.class partitioner.ignore.keys"},
    {"the ids come from 'sink.transactional-id-prefix'", "transactional.id"},
    {"use 'scan.topic-partition-discovery.interval'", "flink.partition-discovery.interval-millis"},
    {"it configures Flink's old Kafka connector", "flink."},
    {"it configures a schema registry's client", "basic.auth. bearer.auth. schema.registry."},
    {"OpenSSL does the TLS, in the newest version that the broker has",
     "ssl.enabled.protocols ssl.engine.factory.class ssl.keymanager.algorithm ssl.protocol "
     "ssl.provider ssl.secure.random.implementation ssl.trustmanager.algorithm"},
    {"the client times its own token requests, and renews a token at 80% of its life",
     "sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.login.refresh.buffer.seconds "
     "sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor "
     "sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms "
     "sasl.login.retry.backoff.ms"},
    {"only the brokers check a token",
     "sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.expected.audience "
     "sasl.oauthbearer.expected.issuer sasl.oauthbearer.jwks.endpoint.refresh.ms "
     "sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms "
     "sasl.oauthbearer.jwks.endpoint.retry.backoff.ms sasl.oauthbearer.jwks.endpoint.url "
     "sasl.oauthbearer.jwt.validator.class sasl.oauthbearer.scope.claim.name"},
});

}  // namespace weir::kafka
