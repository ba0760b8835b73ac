#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/executor.h"
#include "runtime/checkpoint/checkpoint_metrics.h"
#include "state/savepoint.h"

namespace weir {

/// Turns checkpoints into savepoints. A savepoint must hold no uncommitted output, so one whose
/// checkpoint has some is published only when the next checkpoint proves the commit. Calls and
/// callbacks come on the main executor.
class SavepointWriter {
 public:
  using Done = std::function<void(const std::optional<Error>&)>;

  /// `blocking` is the executor that publishes checkpoints, and `copying` one that may take its
  /// time. The references must outlive it, and each executor the work left on those after it.
  SavepointWriter(Executor& main, Executor& copying, Executor& blocking, CheckpointMetrics& metrics,
                  std::string attachment_directory)
      : main_(main),
        copying_(copying),
        blocking_(blocking),
        metrics_(metrics),
        attachment_directory_(std::move(attachment_directory)) {}

  /// Saves the checkpoint of `barrier`, or the first one after it, in the new folder `path`.
  void request(BarrierId barrier, std::string path, Done done);
  /// Saves a checkpoint that was just published and has no pending output.
  void write(const Checkpoint& checkpoint, const std::string& path, Done done);

  void on_checkpoint_published(BarrierId barrier, const Checkpoint& checkpoint);
  /// Whether any request waits for a checkpoint.
  bool is_waiting() const { return !requests_.empty(); }
  /// Fails every request that waits.
  void give_up(const std::string& reason);

 private:
  struct Staged {
    CheckpointRecord record;
    /// The blocking executor sets one of these, and then only the copying one uses them.
    std::optional<PinnedCheckpoint> pinned;
    std::optional<Error> error;
  };
  struct Request {
    BarrierId barrier;
    std::string path;
    Done done;
    std::shared_ptr<Staged> staged;
  };

  void stage(Request& request, const Checkpoint& checkpoint);
  void publish(const Request& request);

  Executor& main_;
  Executor& copying_;
  Executor& blocking_;
  CheckpointMetrics& metrics_;
  const std::string attachment_directory_;
  std::list<Request> requests_;
  Lifetime lifetime_;
};

}  // namespace weir
