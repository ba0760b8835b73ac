#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace weir {

enum class JobPhase : std::uint8_t {
  kWaitingForSlots,
  kRecovering,
  kDeploying,
  kRunning,
  kDraining,    ///< No more input is read; the last checkpoints commit the output.
  kClosing,     ///< All output is committed; the tasks end in good order.
  kCancelling,  ///< The attempt failed; its tasks are being taken down.
  kBackingOff,
  kEnded,
};

enum class JobEvent : std::uint8_t {
  kSlotsGranted,
  kRecovered,
  kAllRunning,
  kReadingOver,  ///< The input ended, or a stop was asked for.
  kDrained,
  kFailure,  ///< Or a cancellation.
  kAllExited,
  kAllExitedToRescale,
  kDelayOver,
  kOver,  ///< Nothing more will be tried.
};

/// The whole life cycle of a job. An event that the table does not list for a phase is ignored.
inline std::optional<JobPhase> next_phase(JobPhase phase, JobEvent event) {
  using enum JobPhase;
  using enum JobEvent;
  struct Transition {
    JobPhase from;
    JobEvent on;
    JobPhase to;
  };
  static constexpr auto kTransitions = std::to_array<Transition>({
      {kWaitingForSlots, kSlotsGranted, kRecovering},
      {kWaitingForSlots, kFailure, kBackingOff},
      {kWaitingForSlots, kOver, kEnded},
      {kRecovering, kRecovered, kDeploying},
      {kRecovering, kFailure, kBackingOff},
      {kRecovering, kOver, kEnded},
      {kDeploying, kAllRunning, kRunning},
      {kDeploying, kFailure, kCancelling},
      {kRunning, kReadingOver, kDraining},
      {kRunning, kFailure, kCancelling},
      {kDraining, kDrained, kClosing},
      {kDraining, kFailure, kCancelling},
      {kClosing, kAllExited, kEnded},
      {kClosing, kAllExitedToRescale, kWaitingForSlots},
      {kClosing, kFailure, kCancelling},
      {kCancelling, kAllExited, kBackingOff},
      {kCancelling, kOver, kEnded},
      {kBackingOff, kDelayOver, kWaitingForSlots},
      {kBackingOff, kOver, kEnded},
  });
  const auto* found = std::ranges::find_if(
      kTransitions, [&](const Transition& row) { return row.from == phase && row.on == event; });
  return found == kTransitions.end() ? std::nullopt : std::optional(found->to);
}

}  // namespace weir
