// A running subtask's half of the protocol in docs/exactly-once.md.

#include <optional>
#include <utility>
#include <vector>

#include "base/kill_point.h"
#include "connectors/kafka/sink/delivery.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/redo_segment.h"
#include "connectors/kafka/sink/transactional_producer.h"

namespace weir::kafka {
namespace {

/// A run that writes learns at once that it was fenced. One that is idle has to look.
constexpr Duration kIdleLookInterval = std::chrono::seconds(5);

class ExactlyOnceDelivery final : public Delivery {
 public:
  ExactlyOnceDelivery(const SinkConfig& config, const SinkTarget& target, TopicDirectory& topics,
                      std::size_t subtask, std::unique_ptr<Producer> fenced, std::string directory,
                      const std::stop_token& cancelled)
      : directory_(std::move(directory)),
        looks_for_successor_(subtask == 0),
        producer_(config, target, topics, subtask, std::move(fenced), cancelled),
        committed_(target.base_segment) {}

  /// The baseline marker lists this id in the marker topic before it can hold up any reader of the
  /// output, so every later recovery knows to fence it.
  void start() override { commit_marker(); }

  void write(std::string_view block) override {
    if (!segment_) segment_.emplace(directory_);
    segment_->append(block);
    read_records(block, records_);
    producer_.send(records_);
  }

  SubtaskState seal() override {
    if (segment_) {
      pending_.push_back(segment_->seal());
      segment_.reset();
      producer_.flush();
    }
    return {.bytes = encode_committed_segment(committed_),
            .files = pending_,
            .has_pending_output = !pending_.empty(),
            .covers_output = !pending_.empty()};
  }

  void commit() override {
    pass_kill_point(KillPoint::kSinkBeforeCommit);
    commit_marker();
    pass_kill_point(KillPoint::kSinkAfterCommit);
  }

  void check() override {
    producer_.check();
    const bool is_idle = !segment_ && pending_.empty();
    if (!looks_for_successor_ || !is_idle || Clock::now() < next_look_) return;
    if (const std::optional<Error> fenced = find_successor()) throw Error(*fenced);
    next_look_ = Clock::now() + kIdleLookInterval;
  }

  /// Being fenced and timing out look the same to a producer. Only the markers tell them apart.
  Error explain(const Error& error) override {
    return error.restart_can_help() ? find_successor().value_or(error) : error;
  }

  void abandon() override { producer_.abandon(); }

 private:
  void commit_marker() {
    producer_.commit(committed_ + pending_.size());
    committed_ += pending_.size();
    pending_.clear();
    next_look_ = Clock::now() + kIdleLookInterval;
  }

  /// None also if Kafka does not answer: the next recovery asks again.
  std::optional<Error> find_successor() {
    std::optional<Error> error = error_from([&] { producer_.check_not_overtaken(); });
    return error && error->kind() == ErrorKind::kFenced ? error : std::nullopt;
  }

  const std::string directory_;
  const bool looks_for_successor_;
  TransactionalProducer producer_;
  std::vector<OutgoingRecord> records_;
  SegmentNumber committed_;
  /// Sealed, sent and not committed. There are several after an aborted checkpoint.
  std::vector<AttachedFile> pending_;
  std::optional<SegmentWriter> segment_;
  TimePoint next_look_;
};

}  // namespace

std::unique_ptr<Delivery> make_exactly_once_delivery(const SinkConfig& config,
                                                     const SinkTarget& target,
                                                     TopicDirectory& topics, std::size_t subtask,
                                                     std::unique_ptr<Producer> fenced,
                                                     std::string attachment_directory,
                                                     const std::stop_token& cancelled) {
  return std::make_unique<ExactlyOnceDelivery>(config, target, topics, subtask, std::move(fenced),
                                               std::move(attachment_directory), cancelled);
}

}  // namespace weir::kafka
