#pragma once

#include <cstddef>
#include <vector>

#include "runtime/exchange/element.h"

namespace weir {

/// The event time of a task with many inputs: the least watermark of those that are neither idle
/// nor ended. With none such, nothing is left to wait for: it is the highest that any has reached,
/// and the task is idle. It is final only once all are, and never goes back.
class ProgressMerger {
 public:
  explicit ProgressMerger(std::size_t inputs);

  /// Takes time logarithmic in the number of inputs.
  void update(std::size_t input, Progress progress);
  const Progress& merged() const { return merged_; }

 private:
  std::vector<Progress> inputs_;
  /// A tournament. Entry i is the lesser of entries 2i and 2i + 1; the inputs are the second half.
  std::vector<Watermark> least_;
  std::size_t ended_ = 0;
  Watermark highest_ = kNoWatermark;
  Progress merged_;
};

/// The same over the writers of one edge, where one that is idle with its siblings still counts.
class EdgeProgress {
 public:
  explicit EdgeProgress(std::size_t writers) : for_watermark_(writers), for_idleness_(writers) {}

  Progress update(std::size_t writer, const Progress& progress) {
    for_watermark_.update(
        writer, {progress.watermark, progress.is_idle && !progress.is_idle_with_siblings});
    for_idleness_.update(writer, progress);
    return {for_watermark_.merged().watermark, for_idleness_.merged().is_idle};
  }

 private:
  ProgressMerger for_watermark_;
  ProgressMerger for_idleness_;
};

}  // namespace weir
