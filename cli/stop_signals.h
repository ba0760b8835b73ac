#pragma once

#include <functional>
#include <thread>

namespace weir::cli {

/// Turns the first SIGINT or SIGTERM into a call, and exits at once on the second.
class StopSignals {
 public:
  /// Makes signals wait for an instance. Call it before any other thread starts.
  static void hold();

  /// `on_first` runs on a thread of this object's.
  explicit StopSignals(std::function<void()> on_first);

 private:
  std::jthread thread_;
};

}  // namespace weir::cli
