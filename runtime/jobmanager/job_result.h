#pragma once

#include <cstdint>
#include <optional>

#include "base/error.h"

namespace weir {

struct JobResult {
  enum class Outcome : std::uint8_t {
    kFinished,         ///< Bounded input was used up, and all output committed.
    kAlreadyFinished,  ///< An earlier run got that far, so nothing ran.
    kStopped,          ///< On request, with all output committed.
    kCancelled,        ///< On request, at once. The next run commits what its checkpoint holds.
    kFailed,
  };

  Outcome outcome = Outcome::kFailed;
  /// Why it failed. It is a usage error only if nothing was started.
  std::optional<Error> error;
  /// Tasks ignored their cancellation and are still there, so the process should exit at once.
  bool left_tasks_running = false;
};

}  // namespace weir
