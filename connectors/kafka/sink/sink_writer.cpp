#include "connectors/kafka/sink/sink_writer.h"

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/kafka/sink/dead_letter_writer.h"
#include "connectors/kafka/sink/encodable_rows.h"
#include "connectors/kafka/sink/newest_by_key.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/record_router.h"
#include "connectors/kafka/sink/second_look.h"
#include "connectors/kafka/sink/sender.h"
#include "runtime/metrics/names.h"
#include "runtime/table/format_waits.h"

namespace weir::kafka {
namespace {

/// Exactly-once output is invisible until a barrier anyway, so it is handed over in blocks of at
/// least this size, which saves system calls.
constexpr std::size_t kSmallestBlock = std::size_t{64} << 10;
/// The upsert buffer drains at this size, however few keys it has.
constexpr std::size_t kLargestUpsertBuffer = std::size_t{32} << 20;

std::optional<std::int64_t> number_at(const ColumnPtr& column, std::size_t row) {
  if (!column || column->is_null(row)) return std::nullopt;
  return column->values<std::int64_t>()[row];
}

std::string_view bytes_at(const ColumnPtr& column, std::size_t row) {
  return column ? column->nullable_bytes(row) : std::string_view();
}

class SinkWriter final : public Operator {
 public:
  SinkWriter(const SinkConfig& config, ProducerPool& pool, const OperatorContext& context)
      : config_(config),
        target_(decode_sink_target(context.coordinator_state)),
        encoder_(config.make_encoder ? when_format_is_ready(context.cancelled, config.make_encoder)
                                     : nullptr),
        object_encoder_(when_format_is_ready(context.cancelled,
                                             [&] {
                                               return config.make_object_encoder
                                                          ? config.make_object_encoder(context)
                                                          : nullptr;
                                             })),
        records_out_(context.metrics.counter(metric::kRecordsOut)),
        records_filtered_(context.metrics.counter(metric::kRecordsFiltered)),
        records_rejected_(context.metrics.counter(metric::kRecordsRejected)),
        topics_(target_.topics),
        router_(config, topics_, context.subtask),
        letters_(config, target_),
        second_look_(config, topics_, letters_, context),
        sender_(context, [&](const std::stop_token& cancelled) {
          if (!is_exactly_once()) return make_plain_delivery(config, target_, topics_, cancelled);
          return make_exactly_once_delivery(config, target_, topics_, context.subtask,
                                            pool.take(target_, context.subtask),
                                            context.attachment_directory, cancelled);
        }) {}

  void process(const BatchPtr& batch, Output& /*out*/) override {
    router_.refresh();
    if (object_encoder_) {
      std::size_t row = 0;
      object_encoder_->encode(
          *batch, router_.partitions(),
          [&](OutgoingRecord record) { append(record, *batch, row++); },
          [&](const std::string& cause) { refuse_unencoded(*batch, row++, cause); });
    } else if (config_.errors_topic.empty()) {
      append_rows(encoder_->encode(as_rows(*batch)), *batch, 0);
    } else {
      append_encodable_rows(as_rows(*batch));
    }
    end_step();
  }

  std::optional<std::int64_t> next_work_at() const override { return drain_at_; }
  void work(Output& out) override { finish(out); }
  void finish(Output& /*out*/) override {
    drain();
    end_step();
  }

  bool ready() const override { return sender_.has_room(); }

  void snapshot(const Barrier& barrier, SnapshotDone done) override {
    drain();
    end_step();
    hand_over();
    sender_.append_barrier(barrier, std::move(done));
  }
  void on_checkpoint_complete(BarrierId barrier) override {
    sender_.on_checkpoint_complete(barrier);
  }
  void on_checkpoint_aborted(BarrierId barrier) override { sender_.on_checkpoint_aborted(barrier); }
  void close() override {
    sender_.close();
    if (object_encoder_) object_encoder_->close();
  }

 private:
  bool is_exactly_once() const { return config_.guarantee == Guarantee::kExactlyOnce; }

  /// Makes a letter of each row that the encoder cannot write.
  void append_encodable_rows(const RowBatch& rows) {
    encode_encodable_rows(
        *encoder_, rows, 0, rows.size(),
        [&](const EncodedRecords& encoded, std::size_t first) {
          append_rows(encoded, rows, first);
        },
        [&](std::size_t row, const std::string& cause) { refuse_unencoded(rows, row, cause); });
  }

  void refuse_unencoded(const Batch& batch, std::size_t row, const std::string& cause) {
    if (config_.errors_topic.empty()) throw RowError(row, cause);
    records_rejected_.add();
    letters_.write_about(
        {}, batch.origin_of(row), DeadLetterWriter::kNotEncoded,
        fmt::format("it cannot be encoded{}: {}",
                    config_.has_one_topic() ? " for topic " + quote(config_.topic) : "", cause),
        block_);
  }

  /// `encoded` holds the rows from `first` on.
  void append_rows(const EncodedRecords& encoded, const Batch& rows, std::size_t first) {
    const bool is_plain =
        !encoded.partitions && !encoded.timestamps && !encoded.headers && !encoded.topics;
    for (std::size_t i = 0, size = encoded.values.size(); i < size; ++i) {
      OutgoingRecord record{
          .key = encoded.keys ? encoded.keys->nullable_bytes(i) : std::string_view(),
          .value = encoded.values.nullable_bytes(i)};
      if (is_plain || add_metadata(record, encoded, i, rows, first + i)) {
        append(record, rows, first + i);
      }
    }
  }

  /// False if the row, which is at `index` in `encoded`, has been refused.
  bool add_metadata(OutgoingRecord& record, const EncodedRecords& encoded, std::size_t index,
                    const Batch& rows, std::size_t row) {
    record.timestamp = number_at(encoded.timestamps, index);
    record.headers = bytes_at(encoded.headers, index);
    record.topic = bytes_at(encoded.topics, index);
    const std::optional<std::int64_t> partition = number_at(encoded.partitions, index);
    if (!partition) return true;
    if (*partition < 0 || *partition > std::numeric_limits<std::int32_t>::max()) {
      refuse(record, rows, row,
             fmt::format("its record is meant for partition {}, which topic {} cannot have",
                         *partition, quote(router_.topic_of(record))));
      return false;
    }
    record.partition = static_cast<std::int32_t>(*partition);
    return true;
  }

  void append(OutgoingRecord& record, const Batch& batch, std::size_t row) {
    const Verdict verdict = router_.route(record);
    if (verdict != Verdict::kAccepted) [[unlikely]] {
      set_aside(record, verdict, batch, row);
    } else if (config_.buffer) {
      hold(record, *config_.buffer);
    } else {
      append_record(record, block_);
      ++written_;
    }
  }

  void set_aside(const OutgoingRecord& record, Verdict verdict, const Batch& batch,
                 std::size_t row) {
    if (verdict == Verdict::kRefused || config_.holds_dead_letters) {
      return refuse(record, batch, row, router_.explain(record));
    }
    // It must not overtake an older record of its key.
    drain();
    const std::size_t begin = block_.size();
    append_record(record, block_);
    doubts_.push_back({begin, block_.size(), batch.origin_of(row)});
  }

  void refuse(const OutgoingRecord& record, const Batch& batch, std::size_t row,
              const std::string& cause) {
    if (config_.holds_dead_letters) {
      letters_.write(record, batch.origin_of(row), block_);
      ++written_;
      return;
    }
    records_rejected_.add();
    if (config_.errors_topic.empty()) throw RowError(row, cause);
    letters_.write_about(record, batch.origin_of(row), DeadLetterWriter::kRefused, cause, block_);
  }

  void hold(const OutgoingRecord& record, const UpsertBuffer& limits) {
    if (!drain_at_) drain_at_ = epoch_millis_now() + limits.interval.count();
    const std::size_t keys = newest_.size();
    newest_.put(record);
    if (newest_.size() == keys) ++replaced_;
    if (newest_.size() >= limits.max_rows || newest_.bytes() >= kLargestUpsertBuffer) drain();
  }

  void drain() {
    if (!std::exchange(drain_at_, std::nullopt)) return;
    written_ += newest_.size();
    newest_.drain_into(block_);
  }

  void end_step() {
    records_out_.add(std::exchange(written_, 0));
    if (replaced_ > 0) records_filtered_.add(std::exchange(replaced_, 0));
    if (!is_exactly_once() || block_.size() >= kSmallestBlock || !doubts_.empty()) hand_over();
  }

  void hand_over() {
    if (block_.empty()) return;
    const std::size_t size = block_.size();
    Sender::Block block{.records = std::exchange(block_, {})};
    if (!doubts_.empty()) {
      for (const Doubt& doubt : doubts_) block.extra_bytes += sizeof doubt + doubt.origin.size();
      block.amend = [this, doubts = std::exchange(doubts_, {}), since = Clock::now()](
                        std::string_view records, const std::stop_token& cancelled) {
        return second_look_.settle(records, doubts, since, cancelled);
      };
    }
    sender_.append(std::move(block));
    // The next block is likely to be of much the same size.
    block_.spare(size + size / 8);
  }

  const SinkConfig& config_;
  const SinkTarget target_;
  const std::unique_ptr<RecordEncoder> encoder_;
  const std::unique_ptr<ObjectEncoder> object_encoder_;
  Counter& records_out_;
  Counter& records_filtered_;
  Counter& records_rejected_;
  /// Yet to be added to the first two of those.
  std::size_t written_ = 0;
  std::size_t replaced_ = 0;

  TopicDirectory topics_;
  RecordRouter router_;
  DeadLetterWriter letters_;
  NewestByKey newest_;
  /// Set while `newest_` holds anything.
  std::optional<std::int64_t> drain_at_;
  ByteBuffer block_;
  std::vector<Doubt> doubts_;
  /// Only the sender's thread uses it.
  SecondLook second_look_;
  /// Last, as its thread uses the members above.
  Sender sender_;
};

}  // namespace

std::unique_ptr<Operator> make_sink_writer(const SinkConfig& config, ProducerPool& pool,
                                           const OperatorContext& context) {
  return std::make_unique<SinkWriter>(config, pool, context);
}

}  // namespace weir::kafka
