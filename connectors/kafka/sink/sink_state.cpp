#include "connectors/kafka/sink/sink_state.h"

#include "base/error.h"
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

}  // namespace

std::string encode(const SinkTarget& target) {
  stored::Sink sink;
  sink.set_cluster_id(target.cluster_id);
  sink.set_topic(target.topic);
  sink.set_partitions(target.rules.partitions);
  sink.set_size_limit(target.rules.size_limit);
  sink.set_size_limit_setting(target.rules.size_limit_setting);
  sink.set_needs_keys(target.rules.needs_keys);
  sink.set_prefix(target.prefix);
  write(target.writer, *sink.mutable_writer());
  sink.set_base_segment(target.base_segment);
  return sink.SerializeAsString();
}

SinkTarget decode_sink_target(std::string_view bytes) {
  const auto sink = parse<stored::Sink>(bytes);
  return {.cluster_id = sink.cluster_id(),
          .topic = sink.topic(),
          .rules = {.partitions = sink.partitions(),
                    .size_limit = sink.size_limit(),
                    .size_limit_setting = sink.size_limit_setting(),
                    .needs_keys = sink.needs_keys()},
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
          .blocks = marker.has_blocks() ? std::optional(marker.blocks()) : std::nullopt};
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
