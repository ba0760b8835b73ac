#include "runtime/exchange/progress_merger.h"

#include <algorithm>

namespace weir {

ProgressMerger::ProgressMerger(std::size_t inputs)
    : inputs_(inputs), least_(2 * inputs, kNoWatermark) {}

void ProgressMerger::update(std::size_t input, Progress progress) {
  Progress& known = inputs_[input];
  if (known == progress || known.watermark == kFinalWatermark) return;
  known = progress;
  if (progress.watermark == kFinalWatermark) {
    ++ended_;
  } else {
    highest_ = std::max(highest_, progress.watermark);
  }

  std::size_t entry = inputs_.size() + input;
  least_[entry] = progress.is_idle ? kFinalWatermark : progress.watermark;
  for (entry /= 2; entry > 0; entry /= 2) {
    least_[entry] = std::min(least_[2 * entry], least_[2 * entry + 1]);
  }

  merged_.is_idle = least_[1] == kFinalWatermark && ended_ < inputs_.size();
  merged_.watermark = std::max(merged_.watermark, merged_.is_idle ? highest_ : least_[1]);
}

}  // namespace weir
