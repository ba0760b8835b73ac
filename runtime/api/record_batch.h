#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "runtime/data/batch.h"
#include "runtime/graph/edge.h"
#include "weir/detail/abi.h"

/// Batches of a job's own values, and how edges carry them.
namespace weir::api {

class RecordBatch final : public Batch {
 public:
  explicit RecordBatch(std::unique_ptr<abi::Records> records) : records_(std::move(records)) {}

  std::size_t size() const override { return records_->timestamps.size(); }
  const abi::Records& records() const { return *records_; }

 private:
  std::unique_ptr<const abi::Records> records_;
};

/// The types of streams guarantee that `batch` is a RecordBatch.
inline const abi::Records& records_of(const Batch& batch) {
  return static_cast<const RecordBatch&>(batch).records();
}

std::shared_ptr<const BatchCodec> make_record_codec(const abi::Type& type);
std::shared_ptr<const KeyEncoder> make_key_encoder(
    std::shared_ptr<const abi::KeySelector> selector);

}  // namespace weir::api
