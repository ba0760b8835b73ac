#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

/// Places where a process can be told to SIGKILL itself, to rehearse recovery.
enum class KillPoint : std::uint8_t {
  kCheckpointBeforePublish,
  kCheckpointAfterPublish,
  kSinkBeforeCommit,
  kSinkAfterCommit,
  kRecoveryAfterFence,
  kRecoveryDuringReplay,
  kRecoveryBeforeDeploy,
};

/// Takes the value of WEIR_KILL_AT, "<point>[:N]". Call it before any thread starts.
/// Throws UsageError.
void arm_kill_point(std::string_view setting);

/// Does not return the Nth time that the armed point is passed. Safe from any thread.
void pass_kill_point(KillPoint point);

}  // namespace weir
