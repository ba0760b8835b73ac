#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/table/metadata.h"
#include "runtime/table/format.h"

namespace weir::kafka {

struct PartEncoder {
  EncoderFactory make_encoder;
  /// Which of the sink's input columns it takes.
  std::vector<std::size_t> columns;
};

/// A retraction becomes a tombstone, unless the format of the value carries a changelog.
std::unique_ptr<RecordEncoder> make_record_encoder(const std::optional<PartEncoder>& key,
                                                   const PartEncoder& value,
                                                   const WrittenMetadata& metadata);

/// Takes the side output of runtime/table/bad_row_handler.h, for a source in that consumer group.
std::unique_ptr<RecordEncoder> make_dead_letter_encoder(std::string consumer_group);

/// Writes rows with the table's columns as JSON, whatever their types and names.
std::unique_ptr<RecordEncoder> make_late_row_encoder(const Table& rows);

}  // namespace weir::kafka
