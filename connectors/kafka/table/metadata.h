#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/source/record_decoder.h"
#include "runtime/table/connector.h"

/// The METADATA columns of a Kafka table: what a record holds besides its key and value.
namespace weir::kafka {

enum class Metadata : std::uint8_t {
  kTopic,
  kPartition,
  kOffset,
  kLeaderEpoch,
  kTimestamp,
  kTimestampType,
  kHeaders,
};

/// The key and the type of each, in that order.
const Schema& metadata_schema();

/// What a METADATA column holds. Throws UsageError for an unknown key, and then also offers those
/// `of_format`.
Metadata metadata_of(const TableColumn& column, const Schema& of_format = {});

/// Throws the UsageError for a sink's column whose metadata can only be read.
[[noreturn]] void refuse_to_write(const TableColumn& column);

/// `layout` says, for each column of the result, which metadata it is, or that it is the next
/// column of `payload`.
std::unique_ptr<RecordDecoder> with_metadata(std::unique_ptr<RecordDecoder> payload,
                                             std::vector<std::optional<Metadata>> layout);

/// Which of a sink's input columns hold metadata.
class WrittenMetadata {
 public:
  /// Throws UsageError for a column that cannot be written.
  explicit WrittenMetadata(const Table& table);

  bool has_topic() const { return topic_.has_value(); }

  /// Throws RowError.
  void add_to(EncodedRecords& records, const RowBatch& rows) const;

 private:
  std::optional<std::size_t> topic_;
  std::optional<std::size_t> partition_;
  std::optional<std::size_t> timestamp_;
  std::optional<std::size_t> headers_;
};

}  // namespace weir::kafka
