#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/graph/process_config.h"

namespace weir {

/// A client of etcd's JSON gateway. Calls block, and are safe from any thread. Each tries every
/// member once, and then throws TransientError; a change may have been made all the same.
class Etcd {
 public:
  using Lease = std::int64_t;
  using Revision = std::int64_t;

  struct Entry {
    std::string key;
    std::string value;
    Revision created = 0;
  };

  /// Holds if `key` was created at that revision, or with 0 if it is absent.
  struct Condition {
    std::string key;
    Revision created = 0;
  };

  /// A key, and its new value or none to erase it.
  struct Change {
    std::string key;
    std::optional<std::string> value;
    /// The key goes when this ends. 0 for none.
    Lease lease = 0;
  };

  /// Throws UsageError if the files for TLS cannot be used.
  explicit Etcd(const ElectionConfig& config);

  /// The keys under a prefix that ends with a slash, oldest first.
  std::vector<Entry> list(const std::string& prefix) const;
  /// Returns the revision after the change, or none if the condition does not hold.
  std::optional<Revision> change_if(const Condition& condition,
                                    const std::optional<Change>& change) const;

  Lease grant(std::chrono::seconds duration) const;
  /// False if it has ended.
  bool renew(Lease lease) const;
  void revoke(Lease lease) const;

 private:
  template <typename Read>
  auto call(const std::string& path, const std::string& body, Read read) const;

  const std::vector<Address> members_;
  const Access access_;
  const Duration patience_;
  /// The one that answered last.
  mutable std::atomic<std::size_t> member_ = 0;
};

}  // namespace weir
