#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/data/changelog.h"
#include "runtime/graph/edge.h"
#include "runtime/graph/operator.h"

namespace weir {

struct Node {
  /// Names the node's state by what it is, so that an edited job keeps it. Empty if it has none.
  std::string uid;
  /// What the state means, in words. Saved state with another signature is refused, never misread.
  std::string signature;
  /// Short, and unique in the job: the `operator` label of its metrics.
  std::string name;
  /// What it does, one line per entry, for `weir explain` and the fingerprint. Holds no secret.
  std::vector<std::string> details;
  std::shared_ptr<const OperatorFactory> factory;
  /// None for a source.
  std::vector<Edge> inputs;
  std::size_t parallelism = 1;
  ChangelogMode changelog = ChangelogMode::kAppend;
  /// It may block, so its chain gets a thread of its own.
  bool runs_user_code = false;

  /// Whether it runs in the chain of its input.
  bool is_chained() const { return inputs.size() == 1 && inputs[0].routing == Routing::kForward; }
};

/// A source, or a node that reads from an exchange, and all that is chained to it, upstream first.
/// Each of its subtasks runs all these operators in one mailbox loop.
using Chain = std::vector<NodeIndex>;

/// A job as the runtime sees it, whatever language it was written in.
class JobGraph {
 public:
  /// A node's inputs must be added before it. A name that is taken gets a number. Throws UsageError
  /// if the uid is taken.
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
