#include "runtime/api/record_batch.h"

#include <cstring>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/little_endian.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

constexpr std::string_view kInCodec = "in the codec of its input: ";

/// Writes the number of records, their timestamps, and then their values.
class RecordCodec final : public BatchCodec {
 public:
  explicit RecordCodec(const abi::Type& type) : type_(type) {}

  BatchPtr take(const Batch& batch, std::span<const std::uint32_t> chosen) const override {
    std::unique_ptr<abi::Records> records = type_.make_records();
    records->timestamps.reserve(chosen.size());
    append(records_of(batch), chosen, *records);
    return std::make_shared<RecordBatch>(std::move(records));
  }

  BatchPtr concatenate(std::span<const BatchPtr> batches) const override {
    std::unique_ptr<abi::Records> records = type_.make_records();
    std::vector<std::uint32_t> all;
    for (const BatchPtr& batch : batches) {
      all.resize(batch->size());
      std::iota(all.begin(), all.end(), 0);
      append(records_of(*batch), all, *records);
    }
    return std::make_shared<RecordBatch>(std::move(records));
  }

  std::size_t footprint(const Batch& batch) const override {
    return batch.size() * sizeof(std::int64_t) +
           call_user_code(kInCodec, [&] { return records_of(batch).footprint(); });
  }

  void encode(const Batch& batch, ByteBuffer& out) const override {
    const abi::Records& records = records_of(batch);
    out.append_raw<std::uint64_t>(batch.size());
    for (const std::int64_t timestamp : records.timestamps) out.append_raw(timestamp);
    std::string values;
    call_user_code(kInCodec, [&] { records.encode(values); });
    out.append(values);
  }

  BatchPtr decode(std::string_view bytes) const override {
    constexpr std::size_t kWord = sizeof(std::uint64_t);
    const std::size_t count = bytes.size() < kWord ? 0 : read_little_endian<std::uint64_t>(bytes);
    if (count >= bytes.size() / kWord) throw PermanentError("a batch of records is cut short");
    std::unique_ptr<abi::Records> records = type_.make_records();
    records->timestamps.resize(count);
    if (count > 0) std::memcpy(records->timestamps.data(), bytes.data() + kWord, count * kWord);
    call_user_code(kInCodec, [&] { records->decode(bytes.substr((count + 1) * kWord), count); });
    return std::make_shared<RecordBatch>(std::move(records));
  }

 private:
  void append(const abi::Records& from, std::span<const std::uint32_t> chosen,
              abi::Records& to) const {
    call_user_code(kInCodec, [&] { to.append(from, chosen); });
    for (const std::uint32_t index : chosen) to.timestamps.push_back(from.timestamps[index]);
  }

  const abi::Type& type_;
};

class SelectorEncoder final : public KeyEncoder {
 public:
  explicit SelectorEncoder(std::shared_ptr<const abi::KeySelector> selector)
      : selector_(std::move(selector)) {}

  void encode(const Batch& batch, EncodedKeys& keys) const override {
    std::string bytes;
    bytes.reserve(keys.bytes.size());
    keys.ends.clear();
    call_user_code("in its key selector: ",
                   [&] { selector_->encode(records_of(batch), bytes, keys.ends); });
    keys.bytes.clear();
    keys.bytes.append(bytes);
  }

 private:
  const std::shared_ptr<const abi::KeySelector> selector_;
};

}  // namespace

std::shared_ptr<const BatchCodec> make_record_codec(const abi::Type& type) {
  return std::make_shared<RecordCodec>(type);
}

std::shared_ptr<const KeyEncoder> make_key_encoder(
    std::shared_ptr<const abi::KeySelector> selector) {
  return std::make_shared<SelectorEncoder>(std::move(selector));
}

}  // namespace weir::api
