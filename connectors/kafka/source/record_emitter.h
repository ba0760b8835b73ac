#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/kafka/source/record_decoder.h"
#include "connectors/kafka/source/source_config.h"
#include "connectors/kafka/source/source_state.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/split_watermarks.h"
#include "runtime/table/bad_row_handler.h"

namespace weir::kafka {

/// The half of a source subtask that looks inside records: it decodes them, deals with the bad
/// ones, and emits the rest.
class RecordEmitter {
 public:
  /// The references must outlive it.
  RecordEmitter(const SourceConfig& config, const OperatorContext& context,
                SplitWatermarks& watermarks);

  /// Call it whenever the subtask's splits have changed.
  void name_splits(std::span<const Split> splits);
  /// `run` is not empty.
  void emit(std::uint32_t split, const RecordRun& run, Output& out);
  /// As in Operator.
  void close();

 private:
  void emit_rows(std::uint32_t split, const RecordRun& run, Output& out);
  void emit_objects(std::uint32_t split, const RecordRun& run, Output& out);
  /// Moves the watermark on, and gives the rows back.
  BatchPtr observe(const RowBatch& rows);
  /// For rows that come from these records of the run.
  std::shared_ptr<const Origins> origins_of(std::uint32_t split, const RecordRun& run,
                                            std::span<const RowIndex> records) const;
  void reject(std::uint32_t split, const RecordRun& run, std::span<const Rejection> rejections,
              Output& out);

  const SourceConfig& config_;
  SplitWatermarks& watermarks_;
  const std::unique_ptr<RecordDecoder> decoder_;
  const std::unique_ptr<ObjectDecoder> object_decoder_;
  Counter& records_in_;
  Counter& records_filtered_;
  Counter& records_rejected_;
  Counter& values_ignored_;
  BadRowHandler bad_rows_;
  std::shared_ptr<const std::vector<std::string>> split_names_;
};

}  // namespace weir::kafka
