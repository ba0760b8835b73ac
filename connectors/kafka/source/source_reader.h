#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/source/offset_committer.h"
#include "connectors/kafka/source/offset_gauges.h"
#include "connectors/kafka/source/partition_finder.h"
#include "connectors/kafka/source/record_emitter.h"
#include "connectors/kafka/source/source_config.h"
#include "connectors/kafka/source/source_state.h"
#include "connectors/kafka/source/split_pacer.h"
#include "connectors/kafka/source/topic_watcher.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/split_watermarks.h"

namespace weir::kafka {

/// One subtask of a Kafka source: reads its splits, decodes them, and tracks their offsets.
class SourceReader final : public Source, public AlignedSource {
 public:
  /// The references must outlive it.
  SourceReader(const SourceConfig& config, const OperatorContext& context,
               std::shared_ptr<TopicWatcher> watcher);

  void align_with(WatermarkGroup& group) override { pacer_.join(group, context_.wake); }
  Status poll(Output& out) override;
  std::optional<std::int64_t> next_work_at() const override;
  void snapshot(const Barrier& barrier, SnapshotDone done) override;
  void on_checkpoint_complete(BarrierId barrier) override;
  void close() override;

 private:
  struct Gap : Fetched::Gap {
    TimePoint noticed_at;
  };

  /// The consumer's last records, while their format is not ready for those from `next` on.
  struct Stall {
    const Fetched* fetched = nullptr;
    std::size_t next = 0;
    std::int64_t retry_at = 0;
  };

  void start_reading(std::size_t first_split);
  /// Sets stall_ if it stops short.
  void emit_records(const Fetched& fetched, std::size_t first, Output& out);
  void advance(PartitionIndex partition, Offset next_offset);

  /// On the watcher's thread.
  void on_view(const TopicView& view);
  void follow_topics();
  void check_for_deletion(const TopicView& view) const;
  void discover_partitions(const TopicView& view);
  void resolve_gap(const Gap& gap, const LogRange& range);
  Offsets positions() const;

  const SourceConfig& config_;
  const OperatorContext& context_;
  Counter& offsets_lost_;

  const SourceIdentity identity_;
  PartitionFinder finder_;
  /// Only the watcher's thread uses it.
  PartitionFinder finder_for_gauges_;
  std::vector<Split> splits_;
  /// For each partition that the consumer has been given, its place in splits_.
  std::vector<std::uint32_t> split_of_;
  std::size_t splits_being_read_ = 0;
  SplitWatermarks watermarks_;
  RecordEmitter emitter_;
  std::optional<Stall> stall_;
  /// Partitions whose next offset the broker lacks.
  std::map<PartitionIndex, Gap> gaps_;

  /// The positions at the newest barrier.
  std::pair<BarrierId, Offsets> at_barrier_;
  TimePoint next_commit_;

  const std::shared_ptr<TopicWatcher> watcher_;
  std::shared_ptr<const TopicView> last_view_;
  OffsetGauges gauges_;
  Consumer consumer_;
  OffsetCommitter committer_;
  SplitPacer pacer_;
  TopicWatcher::Subscription subscription_;
};

}  // namespace weir::kafka
