#include "connectors/kafka/source/source_state.h"

#include "base/error.h"
#include "connectors/kafka/source/source_state.pb.h"

namespace weir::kafka {
namespace {

template <typename Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    throw PermanentError("the saved state of a Kafka source does not parse");
  }
  return message;
}

}  // namespace

std::string encode(const SourceIdentity& identity) {
  stored::Source source;
  source.set_cluster_id(identity.cluster_id);
  source.set_bound(identity.bound);
  source.set_pattern(identity.pattern);
  source.mutable_turns()->Assign(identity.turns.begin(), identity.turns.end());
  for (const TopicInfo& info : identity.topics) {
    stored::Source::Topic& topic = *source.add_topics();
    topic.set_name(info.name);
    topic.set_id(info.id);
    topic.set_partitions(info.partitions);
  }
  return source.SerializeAsString();
}

SourceIdentity decode_source_identity(std::string_view bytes) {
  const auto source = parse<stored::Source>(bytes);
  SourceIdentity identity{.cluster_id = source.cluster_id(),
                          .bound = source.bound(),
                          .pattern = source.pattern(),
                          .turns = {source.turns().begin(), source.turns().end()}};
  for (const stored::Source::Topic& topic : source.topics()) {
    identity.topics.push_back(
        {.name = topic.name(), .id = topic.id(), .partitions = topic.partitions()});
  }
  return identity;
}

std::string encode(const std::vector<Split>& splits) {
  stored::SourceSubtask subtask;
  for (const Split& split : splits) {
    stored::SourceSubtask::Split& saved = *subtask.add_splits();
    saved.set_topic(split.partition.topic);
    saved.set_partition(split.partition.partition);
    saved.set_next_offset(split.next_offset);
    if (split.stop_offset) saved.set_stop_offset(*split.stop_offset);
    saved.set_watermark(split.watermark);
    saved.set_topic_id(split.topic_id);
    if (split.last_read) {
      saved.mutable_last_read()->set_offset(split.last_read->offset);
      saved.mutable_last_read()->set_leader_epoch(split.last_read->leader_epoch);
    }
  }
  return subtask.SerializeAsString();
}

std::vector<Split> decode_splits(std::string_view bytes) {
  const auto subtask = parse<stored::SourceSubtask>(bytes);
  std::vector<Split> splits;
  for (const stored::SourceSubtask::Split& saved : subtask.splits()) {
    splits.push_back({
        .partition = {saved.topic(), saved.partition()},
        .next_offset = saved.next_offset(),
        .stop_offset = saved.has_stop_offset() ? std::optional(saved.stop_offset()) : std::nullopt,
        .watermark = saved.watermark(),
        .topic_id = saved.topic_id(),
    });
    if (saved.has_last_read()) {
      splits.back().last_read = {saved.last_read().offset(), saved.last_read().leader_epoch()};
    }
  }
  return splits;
}

}  // namespace weir::kafka
