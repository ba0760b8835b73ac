#include "connectors/kafka/sink/second_look.h"

#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/blocking.h"
#include "connectors/kafka/sink/record_block.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

/// What was made a moment ago may not have reached the broker that we ask.
constexpr Duration kTimeToSpread{250};
/// Rows may name any number of topics that do not exist.
constexpr std::size_t kMostLooksRemembered = 10'000;

}  // namespace

SecondLook::SecondLook(const SinkConfig& config, TopicDirectory& topics, DeadLetterWriter& letters,
                       const OperatorContext& context)
    : config_(config),
      topics_(topics),
      letters_(letters),
      records_out_(context.metrics.counter(metric::kRecordsOut)),
      records_rejected_(context.metrics.counter(metric::kRecordsRejected)),
      router_(config, topics, context.subtask) {}

ByteBuffer SecondLook::settle(std::string_view block, std::span<const Doubt> doubts,
                              TimePoint since, const std::stop_token& cancelled) {
  router_.refresh();
  ByteBuffer settled;
  std::vector<OutgoingRecord> one;
  std::size_t copied = 0;
  for (const Doubt& doubt : doubts) {
    settled.append(block.substr(copied, doubt.begin - copied));
    copied = doubt.end;
    read_records(block.substr(doubt.begin, doubt.end - doubt.begin), one);
    OutgoingRecord& record = one.front();
    if (decide(record, since, cancelled) == Verdict::kAccepted) {
      append_record(record, settled);
      records_out_.add();
      continue;
    }
    records_rejected_.add();
    const std::string cause = router_.explain(record);
    if (config_.errors_topic.empty()) {
      throw PermanentError(fmt::format("cannot write {}: {}", name_row(doubt.origin), cause));
    }
    letters_.write_about(record, doubt.origin, DeadLetterWriter::kRefused, cause, settled);
  }
  settled.append(block.substr(copied));
  return settled;
}

Verdict SecondLook::decide(OutgoingRecord& record, TimePoint since,
                           const std::stop_token& cancelled) {
  Verdict verdict = router_.route(record);
  for (const TimePoint time : {since, since + kTimeToSpread}) {
    if (verdict != Verdict::kInDoubt) break;
    look(std::string(router_.topic_of(record)), time, cancelled);
    router_.refresh();
    verdict = router_.route(record);
  }
  return verdict;
}

void SecondLook::look(const std::string& topic, TimePoint since, const std::stop_token& cancelled) {
  if (looked_at_.size() > kMostLooksRemembered) looked_at_.clear();
  TimePoint& looked_at = looked_at_[topic];
  if (looked_at >= since) return;
  while ((looked_at = Clock::now()) < since) {
    Deadline(kTimeToSpread, cancelled).back_off(std::chrono::ceil<Duration>(since - looked_at));
  }
  if (!cluster_) {
    cluster_ = std::make_unique<Cluster>(config_.properties, Isolation::kUncommitted, cancelled);
  }
  const std::optional<TopicInfo> info = cluster_->find_topic(topic);
  if (!info || info->partitions == 0 || topics_.grow(topic, info->partitions)) return;
  topics_.put(topic, read_topic_rules(*cluster_, *info, limit_for_rows(config_.properties)));
}

}  // namespace weir::kafka
