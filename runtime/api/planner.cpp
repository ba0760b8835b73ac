#include "runtime/api/planner.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "runtime/api/record_batch.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

/// Jobs that are built already use these names, and the options beside them, so none ever changes.
/// Every node takes "uid", "name" and "parallelism". Lengths of time are in milliseconds.
const NodeKinds& own_kinds() {
  static const NodeKinds kinds = {
      {"map", plan_transform},
      {"filter", plan_transform},
      {"flat_map", plan_transform},
      {"process", plan_transform},
      {"keyed_process", plan_keyed_process},
      {"reduce", plan_keyed_process},
      // "window", "time", "window size", "window slide", "window offset", "late output"
      {"window_reduce", plan_window},
      {"window_aggregate", plan_window},
      {"window_process", plan_window},
      // "watermark delay", "idleness"
      {"watermarks", plan_watermarks},
      // Those two, and "source name", "bounded", "state"
      {"source", plan_user_source},
      {"sink", plan_user_sink},
      // "state"
      {"two_phase_sink", plan_user_sink},
  };
  return kinds;
}

Routing routing_of(abi::Routing routing, bool has_same_parallelism) {
  if (routing == abi::Routing::kHash) return Routing::kHash;
  if (routing == abi::Routing::kBroadcast) return Routing::kBroadcast;
  return routing == abi::Routing::kForward && has_same_parallelism ? Routing::kForward
                                                                   : Routing::kRebalance;
}

class Planner {
 public:
  Planner(std::span<const NodeSpec> specs, const JobConfig& config, const NodeKinds& more_kinds,
          Notices& notices, const WallClock& clock)
      : specs_(specs), config_(config), more_kinds_(more_kinds), notices_(notices), clock_(clock) {}

  JobGraph plan_all() && {
    for (NodeSpec spec : specs_) {
      spec.name = unique_name(spec);
      on_behalf_of(spec.name, [&] { plan(spec); });
    }
    for (const SideNode& side : side_nodes_) {
      on_behalf_of(side.owner, [&] { graph_.add(side.plan()); });
    }
    return std::move(graph_);
  }

 private:
  struct SideNode {
    std::string owner;
    std::function<Node()> plan;
  };

  /// An operator with state, by the name that it would have without a uid.
  struct Namesake {
    std::string name;
    bool has_uid = false;
  };

  static void on_behalf_of(const std::string& name, const std::function<void()>& work) {
    // Planning runs the job's code too: its codecs and declarations.
    const std::optional<Error> error = error_from([&] { call_user_code("", work); });
    if (error) throw UsageError(fmt::format("operator {}: {}", quote(name), error->what()));
  }

  std::string unique_name(const NodeSpec& spec) const {
    const std::string wanted =
        spec.option("name").value_or(spec.option("source name").value_or(spec.kind));
    std::string name = wanted;
    for (int copy = 2; std::ranges::contains(graph_.nodes(), name, &Node::name); ++copy) {
      name = fmt::format("{}#{}", wanted, copy);
    }
    return name;
  }

  void plan(const NodeSpec& spec) {
    for (const char* key : {"uid", "name", "source name"}) {
      if (spec.option(key) == "") throw UsageError(fmt::format("its {} is empty", key));
    }
    const std::int64_t parallelism =
        spec.number("parallelism").value_or(static_cast<std::int64_t>(config_.parallelism));
    if (parallelism < 1 || parallelism > kMaxParallelism) {
      throw UsageError(fmt::format("its parallelism must be from 1 to {}, not {}", kMaxParallelism,
                                   parallelism));
    }
    Node node{.name = spec.name,
              .parallelism = static_cast<std::size_t>(parallelism),
              .runs_user_code = true};

    std::set<std::string> sources;
    for (const InputSpec& input : spec.inputs) {
      node.inputs.push_back(edge_of(input, node.parallelism));
      sources.insert(sources_of_[input.node].begin(), sources_of_[input.node].end());
    }
    kind_of(spec)(spec,
                  {.config = config_,
                   .notices = notices_,
                   .graph = graph_,
                   .clock = clock_,
                   .name_state = [&](Node& stateful) { name_state(spec, sources, stateful); },
                   .specs = specs_,
                   .add_side_node =
                       [&](std::function<Node()> side) {
                         side_nodes_.push_back({spec.name, std::move(side)});
                       }},
                  node);
    if (spec.inputs.empty()) sources.insert(node.uid);
    sources_of_.push_back(std::move(sources));
    graph_.add(std::move(node));
  }

  const NodeKind& kind_of(const NodeSpec& spec) const {
    for (const NodeKinds* kinds : {&more_kinds_, &own_kinds()}) {
      if (const auto found = kinds->find(spec.kind); found != kinds->end()) return found->second;
    }
    throw UsageError(fmt::format("a {} cannot run here", quote(spec.kind)));
  }

  Edge edge_of(const InputSpec& input, std::size_t parallelism) const {
    return {.node = input.node,
            .side_output = input.side_output,
            .routing =
                routing_of(input.routing, graph_.nodes().at(input.node).parallelism == parallelism),
            .port = input.port,
            .codec = make_record_codec(*input.type),
            .keys = input.keys ? make_key_encoder(input.keys) : nullptr};
  }

  /// Without a uid, state is named by what it is and by the sources that feed it, never by its
  /// place in the job. Two operators that this cannot tell apart both need a uid: if one could keep
  /// the derived name, an edit could hand it the other's state.
  void name_state(const NodeSpec& spec, const std::set<std::string>& sources, Node& node) {
    const std::optional<std::string> uid = spec.option("uid");
    if (uid && uid->contains(':')) {
      throw UsageError("its uid must not hold a ':', which marks the state of connectors");
    }
    const std::string derived =
        fmt::format("{}-{:016x}", spec.kind,
                    checksum(fmt::format("{}\n{}", node.signature, fmt::join(sources, "\n"))));
    const auto [first, is_first] =
        namesakes_.try_emplace(derived, Namesake{node.name, uid.has_value()});
    if (!is_first && !(uid && first->second.has_uid)) {
      throw UsageError(fmt::format(
          "it keeps the same kind of state as operator {}, from the same sources, so both need a "
          "uid. If one of them has run without, give it uid(\"{}\") to keep its state",
          quote(first->second.name), derived));
    }
    node.uid = uid.value_or(derived);
  }

  const std::span<const NodeSpec> specs_;
  const JobConfig& config_;
  const NodeKinds& more_kinds_;
  Notices& notices_;
  const WallClock& clock_;
  JobGraph graph_;
  /// For each node, the uids of the sources upstream.
  std::vector<std::set<std::string>> sources_of_;
  std::map<std::string, Namesake> namesakes_;
  std::vector<SideNode> side_nodes_;
};

}  // namespace

JobGraph plan_graph(const std::vector<NodeSpec>& nodes, const JobConfig& config,
                    const NodeKinds& more_kinds, Notices& notices, const WallClock& clock) {
  if (nodes.empty()) throw UsageError("the job has no source, so there is nothing to run");
  return Planner(nodes, config, more_kinds, notices, clock).plan_all();
}

}  // namespace weir::api
