#include "sql/operators/deduplicate_operator.h"

#include <utility>
#include <vector>

#include "runtime/data/row_batch.h"
#include "runtime/keyed/keyed_operator.h"
#include "runtime/metrics/names.h"

namespace weir::sql {
namespace {

/// A state that only says whether it is there.
class Presence final : public StateType {
 public:
  std::size_t size() const override { return 0; }
  void construct(void* /*place*/) const override {}
  void destroy(void* /*object*/) const noexcept override {}
  std::size_t heap_bytes(const void* /*object*/) const override { return 0; }
  void encode(const void* /*object*/, ByteBuffer& /*out*/) const override {}
  void decode(std::string_view /*bytes*/, void* /*object*/) const override {}
};

class DeduplicateOperator final : public KeyedOperator {
 public:
  DeduplicateOperator(const OperatorContext& context, std::shared_ptr<const KeyEncoder> encoder,
                      std::optional<Duration> ttl)
      : KeyedOperator(context),
        encoder_(std::move(encoder)),
        seen_(store().value_state({.name = "seen",
                                   .signature = "presence",
                                   .type = std::make_shared<const Presence>(),
                                   .ttl = ttl})),
        filtered_(context.metrics.counter(metric::kRecordsFiltered)) {}

 private:
  void process_keyed(std::size_t /*port*/, const BatchPtr& batch, Output& out) override {
    encoder_->encode(*batch, encoded_);
    keys_.clear();
    for (std::size_t row = 0; row < batch->size(); ++row) {
      seen_.prefetch(keys_.emplace_back(encoded_[row]));
    }
    first_rows_.clear();
    for (RowIndex row = 0; row < keys_.size(); ++row) {
      if (seen_.find(keys_[row]) != nullptr) continue;
      seen_.overwrite(keys_[row]);
      first_rows_.push_back(row);
    }

    filtered_.add(batch->size() - first_rows_.size());
    if (first_rows_.size() == batch->size()) {
      out.emit(batch);
    } else if (!first_rows_.empty()) {
      out.emit(std::make_shared<const RowBatch>(as_rows(*batch).take(first_rows_)));
    }
  }

  std::shared_ptr<const KeyEncoder> encoder_;
  ValueState& seen_;
  Counter& filtered_;
  /// Of the current batch; kept for their capacity.
  EncodedKeys encoded_;
  std::vector<StateKey> keys_;
  std::vector<RowIndex> first_rows_;
};

class DeduplicateFactory final : public KeyedOperatorFactory {
 public:
  DeduplicateFactory(std::shared_ptr<const KeyEncoder> keys, std::optional<Duration> ttl)
      : keys_(std::move(keys)), ttl_(ttl) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<DeduplicateOperator>(context, keys_, ttl_);
  }

 private:
  std::shared_ptr<const KeyEncoder> keys_;
  std::optional<Duration> ttl_;
};

}  // namespace

std::shared_ptr<const OperatorFactory> make_deduplicate_factory(
    std::shared_ptr<const KeyEncoder> keys, std::optional<Duration> ttl) {
  return std::make_shared<const DeduplicateFactory>(std::move(keys), ttl);
}

}  // namespace weir::sql
