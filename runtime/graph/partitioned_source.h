#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/graph/job_graph.h"
#include "runtime/graph/watermark_group.h"

namespace weir {

/// The factory of a source that deals the partitions of topics out to its subtasks.
class PartitionedSource : public OperatorFactory {
 public:
  /// Null for any other node.
  static const PartitionedSource* of(const Node& node) {
    return dynamic_cast<const PartitionedSource*>(node.factory.get());
  }

  /// The name of the rule that deals them.
  virtual std::string strategy() const = 0;
  virtual std::optional<WatermarkAlignment> alignment() const = 0;

  /// Lines that say who reads what, as far as the options and any `saved` state tell. Contacts
  /// nothing. Unlike a node's details, they are no part of the fingerprint.
  virtual std::vector<std::string> explain(std::size_t parallelism,
                                           const OperatorState* saved) const = 0;
};

/// "0, 1, 4-9", for ascending numbers.
std::string number_list(std::span<const std::int64_t> numbers);

/// Each says of a source that some subtasks are idle, or have far more to read than others. They
/// are to follow its name.
std::vector<std::string> share_warnings(std::span<const std::size_t> partitions_by_subtask);

}  // namespace weir
