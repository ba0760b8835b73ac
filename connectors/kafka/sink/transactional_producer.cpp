#include "connectors/kafka/sink/transactional_producer.h"

#include <array>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "connectors/kafka/sink/topic_rules.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFencingPatience = 30s;
constexpr Duration kAbortPatience = 2s;
/// Short, as output and checkpoints wait meanwhile.
constexpr Duration kMarkerPatience = 3s;

std::string transactional_id(const SinkTarget& target, std::size_t subtask) {
  return fmt::format("{}-{}", target.prefix, subtask);
}

}  // namespace

std::unique_ptr<Producer> fence(const SinkConfig& config, const SinkTarget& target,
                                std::size_t subtask, const std::stop_token& cancelled) {
  Properties properties = within_rules(config.properties, target);
  properties["transactional.id"] = transactional_id(target, subtask);
  const std::int64_t timeout = config.transaction_timeout.count();
  properties["transaction.timeout.ms"] = std::to_string(timeout);
  // The client refuses to wait for anything longer than its transaction can last.
  for (const char* name : {"message.timeout.ms", "socket.timeout.ms"}) {
    if (number_in(properties, name).value_or(0) >= timeout) properties.erase(name);
  }
  auto producer = std::make_unique<Producer>(std::move(properties));
  producer->init_transactions(Deadline(kFencingPatience, cancelled));
  return producer;
}

TransactionalProducer::TransactionalProducer(const SinkConfig& config, const SinkTarget& target,
                                             TopicDirectory& topics, std::size_t subtask,
                                             std::unique_ptr<Producer> fenced,
                                             const std::stop_token& cancelled)
    : config_(config),
      target_(target),
      subtask_(subtask),
      cancelled_(cancelled),
      markers_(config.properties, target.prefix, cancelled, kMarkerPatience),
      dispatcher_(target, topics),
      producer_(std::move(fenced)) {}

void TransactionalProducer::begin_if_needed() {
  if (in_transaction_) return;
  if (!producer_) {
    // Taking over the id would fence a newer run too. The first look spares it that; the second
    // covers one that started in between.
    check_not_overtaken();
    producer_ = fence(config_, target_, subtask_, cancelled_);
    check_not_overtaken();
  }
  producer_->begin_transaction();
  in_transaction_ = true;
}

void TransactionalProducer::send(std::span<const OutgoingRecord> records) {
  begin_if_needed();
  dispatcher_.send(*producer_, records, deadline());
}

void TransactionalProducer::flush() {
  if (in_transaction_) producer_->flush(deadline());
}

void TransactionalProducer::check() {
  if (!producer_) return;
  producer_->check_deliveries();
  dispatcher_.watch_partitions(*producer_);
}

void TransactionalProducer::commit(SegmentNumber segment, std::optional<std::uint64_t> blocks) {
  begin_if_needed();
  const std::string key = std::to_string(subtask_);
  const std::string value =
      encode(Marker{.writer = target_.writer, .segment = segment, .blocks = blocks});
  const Deadline until = deadline();
  producer_->send(marker_topic_name(target_.prefix),
                  std::array{OutgoingRecord{.key = key, .value = value, .partition = 0}}, until);
  producer_->commit_transaction(until);
  in_transaction_ = false;
  if (producer_->commit_was_repeated()) {
    log::warn(fmt::format("A commit of {} had to be repeated, so its producer is replaced",
                          quote(transactional_id(target_, subtask_))));
    producer_.reset();
  }
}

void TransactionalProducer::abandon() {
  if (!std::exchange(in_transaction_, false)) return;
  // If this fails, the next attempt's fencing or the timeout ends the transaction.
  error_from([&] { producer_->abort_transaction(Deadline(kAbortPatience, {})); });
}

}  // namespace weir::kafka
