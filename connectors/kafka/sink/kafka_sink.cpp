#include "connectors/kafka/sink/kafka_sink.h"

#include <utility>

#include "connectors/kafka/sink/producer_pool.h"
#include "connectors/kafka/sink/record_block.h"
#include "connectors/kafka/sink/sender.h"
#include "connectors/kafka/sink/sink_coordinator.h"
#include "connectors/kafka/sink/topic_rules.h"
#include "runtime/metrics/names.h"

namespace weir::kafka {
namespace {

/// Exactly-once output is invisible until a barrier anyway, so it is handed over in blocks of at
/// least this size, which saves system calls.
constexpr std::size_t kSmallestBlock = std::size_t{64} << 10;

/// A null view for a null value, and never one for an empty value.
std::string_view bytes_or_null(const Column& column, std::size_t row) {
  if (column.is_null(row)) return {};
  const std::string_view bytes = column.bytes(row);
  return bytes.empty() ? std::string_view("") : bytes;
}

/// The task's side of a sink subtask: it encodes, checks and routes rows, and queues them.
class SinkWriter final : public Operator {
 public:
  SinkWriter(const SinkConfig& config, ProducerPool& pool, const OperatorContext& context)
      : config_(config),
        target_(decode_sink_target(context.coordinator_state)),
        encoder_(config.make_encoder ? config.make_encoder() : nullptr),
        object_encoder_(config.make_object_encoder ? config.make_object_encoder(context) : nullptr),
        records_out_(context.metrics.counter(metric::kRecordsOut)),
        records_rejected_(context.metrics.counter(metric::kRecordsRejected)),
        partition_(static_cast<std::int32_t>(context.subtask) % target_.rules.partitions),
        sender_(context, [&](const std::stop_token& cancelled) {
          if (!is_exactly_once()) return make_plain_delivery(config, target_, cancelled);
          return make_exactly_once_delivery(config, target_, context.subtask,
                                            pool.take(target_, context.subtask),
                                            context.attachment_directory, cancelled);
        }) {}

  void process(const BatchPtr& batch, Output& /*out*/) override {
    if (object_encoder_) {
      std::size_t row = 0;
      object_encoder_->encode(*batch, target_.rules.partitions,
                              [&](const OutgoingRecord& record) { append(record, row++); });
    } else {
      append_rows(as_rows(*batch));
    }
    records_out_.add(batch->size());
    if (!is_exactly_once() || block_.size() >= kSmallestBlock) hand_over();
  }

  bool ready() const override { return sender_.has_room(); }

  void snapshot(const Barrier& barrier, SnapshotDone done) override {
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

  void append_rows(const RowBatch& rows) {
    const EncodedRecords encoded = encoder_->encode(rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      append({.key = encoded.keys ? bytes_or_null(*encoded.keys, row) : std::string_view(),
              .value = bytes_or_null(encoded.values, row)},
             row);
    }
  }

  void append(OutgoingRecord record, std::size_t row) {
    if (record.partition == OutgoingRecord::kAnyPartition) record.partition = next_partition();
    if (!is_acceptable(record, target_.rules)) [[unlikely]] {
      records_rejected_.add();
      throw RowError(row, explain_refusal(record, target_));
    }
    append_record(record, block_);
  }

  std::int32_t next_partition() {
    if (config_.partitioner == Partitioner::kDefault) return OutgoingRecord::kAnyPartition;
    if (config_.partitioner == Partitioner::kFixed) return partition_;
    return std::exchange(partition_, (partition_ + 1) % target_.rules.partitions);
  }

  void hand_over() {
    if (block_.empty()) return;
    const std::size_t size = block_.size();
    sender_.append(std::exchange(block_, {}));
    // The next block is likely to be of much the same size.
    block_.spare(size + size / 8);
  }

  const SinkConfig& config_;
  const SinkTarget target_;
  const std::unique_ptr<RecordEncoder> encoder_;
  const std::unique_ptr<ObjectEncoder> object_encoder_;
  Counter& records_out_;
  Counter& records_rejected_;
  std::int32_t partition_;
  ByteBuffer block_;
  Sender sender_;
};

class KafkaSink final : public OperatorFactory {
 public:
  KafkaSink(SinkConfig config, std::shared_ptr<ProducerPool> pool)
      : config_(std::move(config)), pool_(std::move(pool)) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<SinkWriter>(config_, *pool_, context);
  }

  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return make_sink_coordinator(config_, *pool_, context);
  }

 private:
  const SinkConfig config_;
  const std::shared_ptr<ProducerPool> pool_;
};

}  // namespace

std::shared_ptr<ProducerPool> make_producer_pool() { return std::make_shared<ProducerPool>(); }

std::shared_ptr<const OperatorFactory> make_sink(SinkConfig config,
                                                 std::shared_ptr<ProducerPool> pool) {
  return std::make_shared<KafkaSink>(std::move(config), std::move(pool));
}

}  // namespace weir::kafka
