#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/consumer.h"
#include "runtime/graph/watermark.h"
#include "runtime/table/format.h"

namespace weir::kafka {

/// `count` records of `fetched` from `first` on, which are all of `partition`.
struct RecordRun {
  const TopicPartition& partition;
  const Fetched& fetched;
  std::size_t first = 0;
  std::size_t count = 0;

  std::span<const std::string_view> keys() const { return {fetched.keys.data() + first, count}; }
  std::span<const std::string_view> values() const {
    return {fetched.values.data() + first, count};
  }
  Offset offset(std::size_t record) const { return fetched.positions[first + record].offset; }
};

/// Turns records into rows. One instance serves one subtask.
class RecordDecoder {
 public:
  virtual ~RecordDecoder() = default;

  virtual DecodedRows decode(const RecordRun& run) = 0;
};

struct DecodedObjects {
  /// Null if the records gave no value.
  BatchPtr batch;
  Watermark proposed_watermark = kNoWatermark;
  /// Records are numbered from the first that was decoded.
  std::vector<Rejection> rejections;
  /// Good records that gave no value.
  std::size_t filtered = 0;
};

/// Turns records into the values of a C++ job. One instance serves one subtask.
class ObjectDecoder {
 public:
  virtual ~ObjectDecoder() = default;

  virtual DecodedObjects decode(const RecordRun& run) = 0;
  /// As in Operator.
  virtual void close() = 0;
};

}  // namespace weir::kafka
