#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "runtime/graph/job_graph.h"
#include "sql/binder/table_definition.h"
#include "sql/planner/upsert_key.h"

namespace weir::sql {

/// The output of a node, which carries some of a relation's columns.
struct Stream {
  NodeIndex node = 0;
  /// For each column of the relation, how to get it from the batches; null if pruned.
  Exprs columns;
  /// The table that the rows were read from.
  TablePtr table;
  UpsertKey key;
  /// A checksum of the expressions that made the rows from the table's.
  std::uint64_t derivation = 0;
  /// A row may come out differently, or not at all, when it is taken back.
  bool has_volatile_columns = false;
  bool has_volatile_filter = false;
};

Edge hash_edge(NodeIndex input, std::shared_ptr<const KeyEncoder> keys);

/// A job's graph while it is being planned.
class GraphDraft {
 public:
  NodeIndex add(Node node) { return graph_.add(std::move(node)); }
  /// Hashes its input by `keys`. A uid that is taken gets a number.
  NodeIndex add_keyed(Node node, NodeIndex input, std::shared_ptr<const KeyEncoder> keys,
                      std::size_t parallelism);
  /// Sets a signature that depends on the nodes that come later.
  void sign(NodeIndex node, std::string signature) { signatures_[node] = std::move(signature); }

  const Node& node_of(const Stream& stream) const { return graph_.nodes()[stream.node]; }
  bool is_taken(const std::string& uid) const;
  std::string unused_uid(const std::string& wanted);

  JobGraph finish() const;

 private:
  JobGraph graph_;
  std::map<std::string, std::size_t> uid_copies_;
  std::map<NodeIndex, std::string> signatures_;
};

}  // namespace weir::sql
