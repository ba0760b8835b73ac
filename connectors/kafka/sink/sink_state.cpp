#include "connectors/kafka/sink/sink_state.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/kafka/sink/sink_state.pb.h"

namespace weir::kafka {
namespace {

constexpr std::uint32_t kMarkerVersion = 1;

template <typename Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    throw PermanentError("the saved state of a Kafka sink does not parse");
  }
  return message;
}

void write(const WriterId& writer, stored::Writer& out) {
  out.set_job_name(writer.job_name);
  out.set_lineage(writer.lineage);
  out.set_run_id(writer.run_id);
  out.set_first_attempt(writer.first_attempt.value());
  out.set_attempt(writer.attempt.value());
}

WriterId read(const stored::Writer& writer) {
  return {.job_name = writer.job_name(),
          .lineage = writer.lineage(),
          .run_id = writer.run_id(),
          .first_attempt = Attempt(writer.first_attempt()),
          .attempt = Attempt(writer.attempt())};
}

void write(const std::string& name, const TopicRules& rules, stored::Topic& out) {
  out.set_name(name);
  out.set_partitions(rules.partitions);
  out.set_size_limit(rules.size_limit);
  out.set_size_limit_setting(rules.size_limit_setting);
  out.set_needs_keys(rules.needs_keys);
  if (rules.max_ms_before) out.set_max_ms_before(*rules.max_ms_before);
  if (rules.max_ms_after) out.set_max_ms_after(*rules.max_ms_after);
  out.set_replaces_timestamps(rules.replaces_timestamps);
}

TopicRules read(const stored::Topic& topic) {
  TopicRules rules{.partitions = topic.partitions(),
                   .size_limit = topic.size_limit(),
                   .size_limit_setting = std::string(topic.size_limit_setting()),
                   .needs_keys = topic.needs_keys(),
                   .replaces_timestamps = topic.replaces_timestamps()};
  if (topic.has_max_ms_before()) rules.max_ms_before = topic.max_ms_before();
  if (topic.has_max_ms_after()) rules.max_ms_after = topic.max_ms_after();
  return rules;
}

}  // namespace

std::string name_output(const SinkTarget& target) {
  return target.topic.empty() ? "several topics" : "topic " + quote(target.topic);
}

std::string encode(const SinkTarget& target) {
  stored::Sink sink;
  sink.set_cluster_id(target.cluster_id);
  sink.set_topic(target.topic);
  for (const auto& [name, rules] : target.topics) write(name, rules, *sink.add_topics());
  sink.set_largest_record(target.largest_record);
  sink.set_largest_batch(target.largest_batch);
  sink.set_prefix(target.prefix);
  write(target.writer, *sink.mutable_writer());
  sink.set_base_segment(target.base_segment);
  return sink.SerializeAsString();
}

SinkTarget decode_sink_target(std::string_view bytes) {
  const auto sink = parse<stored::Sink>(bytes);
  KnownTopics topics;
  for (const stored::Topic& topic : sink.topics()) topics.emplace(topic.name(), read(topic));
  return {.cluster_id = sink.cluster_id(),
          .topic = sink.topic(),
          .topics = std::move(topics),
          .largest_record = sink.largest_record(),
          .largest_batch = sink.largest_batch(),
          .prefix = sink.prefix(),
          .writer = read(sink.writer()),
          .base_segment = sink.base_segment()};
}

std::string encode(const Marker& marker) {
  stored::Marker out;
  out.set_format_version(kMarkerVersion);
  write(marker.writer, *out.mutable_writer());
  out.set_segment(marker.segment);
  if (marker.blocks) out.set_blocks(*marker.blocks);
  out.set_claim_id(marker.claim_id);
  return out.SerializeAsString();
}

Marker decode_marker(std::string_view bytes) {
  stored::Marker marker;
  if (!marker.ParseFromString(bytes) || marker.format_version() == 0 || !marker.has_writer()) {
    throw PermanentError("it is not a Weir commit marker");
  }
  if (marker.format_version() > kMarkerVersion) {
    throw PermanentError("a newer Weir wrote it, with format version " +
                         std::to_string(marker.format_version()));
  }
  return {.writer = read(marker.writer()),
          .segment = marker.segment(),
          .blocks = marker.has_blocks() ? std::optional(marker.blocks()) : std::nullopt,
          .claim_id = marker.claim_id()};
}

std::string encode_committed_segment(SegmentNumber segment) {
  stored::SinkSubtask subtask;
  subtask.set_committed_segment(segment);
  return subtask.SerializeAsString();
}

std::optional<SegmentNumber> decode_committed_segment(std::string_view bytes) {
  const auto subtask = parse<stored::SinkSubtask>(bytes);
  if (!subtask.has_committed_segment()) return std::nullopt;
  return subtask.committed_segment();
}

}  // namespace weir::kafka
