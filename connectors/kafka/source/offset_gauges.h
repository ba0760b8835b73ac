#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "connectors/kafka/source/source_state.h"
#include "connectors/kafka/source/topic_watcher.h"
#include "runtime/metrics/metrics.h"

namespace weir::kafka {

/// One source subtask's gauges of offsets and lag. The subtask reports where it is, and each scrape
/// compares that with the watcher's newest view.
class OffsetGauges {
 public:
  /// `watcher` must outlive it.
  OffsetGauges(MetricGroup metrics, const TopicWatcher& watcher, const std::vector<Split>& splits);

  /// Splits are numbered in the order they are added.
  void add_split(const Split& split);
  void set_position(std::size_t split, Offset next_offset);
  void set_committed(const Offsets& offsets);

 private:
  struct Entry {
    Split split;
    std::optional<Offset> committed;
  };

  Entry entry(std::size_t split) const;
  std::optional<double> largest_lag() const;

  const MetricGroup metrics_;
  const TopicWatcher& watcher_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<GaugeHandle> gauges_;
};

}  // namespace weir::kafka
