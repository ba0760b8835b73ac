#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/changelog.h"
#include "runtime/graph/operator.h"

namespace weir {

/// A node's position in its JobGraph.
using NodeIndex = std::size_t;

struct NodeInput {
  NodeIndex node = 0;
  /// Which of that node's side outputs to read; empty for its main output.
  std::string side_output;
};

struct Node {
  /// Names the node's state by what it is, so that an edited job keeps it. Empty if it has none.
  std::string uid;
  /// Short, and unique in the job: the `operator` label of its metrics.
  std::string name;
  /// What it does, one line per entry, for `weir explain` and the fingerprint. Holds no secret.
  std::vector<std::string> details;
  std::shared_ptr<const OperatorFactory> factory;
  /// None for a source. Subtask i reads from subtask i of its input.
  std::optional<NodeInput> input;
  std::size_t parallelism = 1;
  ChangelogMode changelog = ChangelogMode::kAppend;
};

/// A source and everything downstream of it, upstream first. Each of its subtasks runs all these
/// operators in one mailbox loop.
using Chain = std::vector<NodeIndex>;

/// A job as the runtime sees it, whatever language it was written in.
class JobGraph {
 public:
  /// A node's input must be added before it and have the same parallelism. A name that is taken
  /// gets a number. Throws UsageError if the uid is taken.
  NodeIndex add(Node node);

  const std::vector<Node>& nodes() const { return nodes_; }
  std::vector<Chain> chains() const;

  /// The largest parallelism of any node, which is how many slots the job needs.
  std::size_t slots_needed() const;

  /// Equal for two graphs that compute the same thing, at whatever parallelism.
  std::uint64_t fingerprint() const;

  /// The plan as an indented tree.
  std::string explain() const;

 private:
  std::vector<Node> nodes_;
};

}  // namespace weir
