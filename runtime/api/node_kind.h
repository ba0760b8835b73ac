#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/options.h"
#include "base/time.h"
#include "runtime/api/blueprint.h"
#include "runtime/graph/coordinator.h"
#include "runtime/graph/job_config.h"
#include "runtime/graph/job_graph.h"

namespace weir::api {

/// Gives processing time, in epoch milliseconds.
using WallClock = std::function<std::int64_t()>;

struct PlanContext {
  const JobConfig& config;
  Notices& notices;
  /// The nodes planned so far.
  const JobGraph& graph;
  WallClock clock;
  /// Gives the node a uid, once it has its signature.
  std::function<void(Node&)> name_state;
  /// The whole job, in the order of the graph.
  std::span<const NodeSpec> specs;
  /// For a node that the job has not described. `plan` is called when all others are in the graph.
  std::function<void(std::function<Node()> plan)> add_side_node;
};

/// Completes `node`, which comes with its name, inputs and parallelism. Throws UsageError.
using NodeKind = std::function<void(const NodeSpec& spec, const PlanContext& context, Node& node)>;
using NodeKinds = std::map<std::string, NodeKind, std::less<>>;

// Weir's own kinds.
void plan_transform(const NodeSpec& spec, const PlanContext& context, Node& node);
void plan_keyed_process(const NodeSpec& spec, const PlanContext& context, Node& node);
void plan_window(const NodeSpec& spec, const PlanContext& context, Node& node);
void plan_watermarks(const NodeSpec& spec, const PlanContext& context, Node& node);
void plan_user_source(const NodeSpec& spec, const PlanContext& context, Node& node);
void plan_user_sink(const NodeSpec& spec, const PlanContext& context, Node& node);

/// What checkpoints know a source by.
inline std::string identity_of_source(const NodeSpec& spec) {
  return spec.option("uid").value_or(spec.option("source name").value_or(""));
}

/// Makes each `Op` from a `Plan`, which outlives them.
template <typename Op, typename Plan, typename Base = OperatorFactory>
class FactoryOf : public Base {
 public:
  explicit FactoryOf(Plan plan) : plan_(std::move(plan)) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const final {
    return std::make_unique<Op>(plan_, context);
  }

 protected:
  const Plan plan_;
};

}  // namespace weir::api
