#pragma once

#include <memory>
#include <string>
#include <vector>

#include "state/checkpoint_store.h"

namespace weir {

/// A JobManager's time as the leader of its cluster, and the small records that it leaves to the
/// next. Every call first proves to the elector that no successor has been elected, and throws
/// FencedError otherwise. Calls block, and are safe from any thread.
class Tenure {
 public:
  struct Record {
    /// Within its folder.
    std::string name;
    std::string value;
  };

  virtual ~Tenure() = default;

  /// Fit for a file's name.
  virtual const std::string& cluster_id() const = 0;

  virtual void confirm() const = 0;
  virtual void put(const std::string& folder, const Record& record) const = 0;
  virtual void erase(const std::string& folder, const std::string& name) const = 0;
  /// Oldest first.
  virtual std::vector<Record> list(const std::string& folder) const = 0;
};

/// A store that claims and publishes only while `tenure` lasts, which must outlive it. A write that
/// is frozen between that check and its end is left to the store's own fence.
std::unique_ptr<CheckpointStore> fence(std::unique_ptr<CheckpointStore> store,
                                       const Tenure& tenure);

}  // namespace weir
