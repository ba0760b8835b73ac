#include "runtime/graph/job_graph.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"

namespace weir {
namespace {

std::string_view name_of(Routing routing) {
  constexpr std::array kNames = {"forward", "hash", "rebalance", "broadcast"};
  return kNames.at(static_cast<std::size_t>(routing));
}

void explain_node(const std::vector<Node>& nodes, NodeIndex index, const std::string& first_prefix,
                  const std::string& prefix, std::string& text) {
  const Node& node = nodes[index];
  std::vector<NodeIndex> readers;
  for (NodeIndex other = index + 1; other < nodes.size(); ++other) {
    if (nodes[other].is_chained() && nodes[other].inputs[0].node == index) readers.push_back(other);
  }

  std::vector<std::string> notes;
  if (!node.is_chained()) notes.push_back(fmt::format("parallelism {}", node.parallelism));
  for (const Edge& edge : node.inputs) {
    if (!node.is_chained()) {
      notes.push_back(
          fmt::format("{} from {}", name_of(edge.routing), printable(nodes[edge.node].name)));
    }
    if (!edge.side_output.empty()) notes.push_back("side output " + quote(edge.side_output));
  }
  text += first_prefix + printable(node.name);
  text += notes.empty() ? "\n" : fmt::format("  ({})\n", fmt::join(notes, ", "));
  for (const std::string& line : node.details) {
    text += fmt::format("{}{}   {}\n", prefix, readers.empty() ? " " : "|", printable(line));
  }
  for (const NodeIndex reader : readers) {
    const bool is_last = reader == readers.back();
    explain_node(nodes, reader, prefix + "+- ", prefix + (is_last ? "   " : "|  "), text);
  }
}

}  // namespace

NodeIndex JobGraph::add(Node node) {
  for (const Edge& edge : node.inputs) {
    if (nodes_.at(edge.node).parallelism != node.parallelism && edge.routing == Routing::kForward) {
      throw std::logic_error("a forward edge needs the same parallelism at both ends");
    }
    if ((!node.is_chained() && !edge.codec) || (edge.routing == Routing::kHash && !edge.keys)) {
      throw std::logic_error("an edge between chains lacks its codec or its keys");
    }
  }
  if (!node.uid.empty() && std::ranges::contains(nodes_, node.uid, &Node::uid)) {
    throw UsageError("two operators keep their state under the name " + quote(node.uid));
  }
  const std::string wanted_name = node.name;
  for (int copy = 2; std::ranges::contains(nodes_, node.name, &Node::name); ++copy) {
    node.name = fmt::format("{}#{}", wanted_name, copy);
  }
  nodes_.push_back(std::move(node));
  return nodes_.size() - 1;
}

std::vector<Chain> JobGraph::chains() const {
  std::vector<Chain> chains;
  std::vector<std::size_t> chain_of(nodes_.size());
  for (NodeIndex index = 0; index < nodes_.size(); ++index) {
    const Node& node = nodes_[index];
    if (!node.is_chained()) chains.emplace_back();
    chain_of[index] = node.is_chained() ? chain_of[node.inputs[0].node] : chains.size() - 1;
    chains[chain_of[index]].push_back(index);
  }
  return chains;
}

std::size_t JobGraph::slots_needed() const {
  std::size_t slots = 0;
  for (const Node& node : nodes_) slots = std::max(slots, node.parallelism);
  return slots;
}

std::uint64_t JobGraph::fingerprint() const {
  std::string text;
  const auto add = [&](std::string_view part) { text += fmt::format("{}:{}", part.size(), part); };
  for (const Node& node : nodes_) {
    add(node.uid);
    add(node.name);
    if (node.inputs.empty()) add("");
    for (const Edge& edge : node.inputs) {
      add(fmt::format("{} {}", edge.node, edge.side_output));
      if (!node.is_chained()) add(fmt::format("{} {}", name_of(edge.routing), edge.port));
    }
    if (!node.signature.empty()) add(node.signature);
    for (const std::string& line : node.details) add(line);
    text += ';';
  }
  return checksum(text);
}

std::string JobGraph::explain() const {
  std::string text;
  for (const Chain& chain : chains()) {
    if (!text.empty()) text += '\n';
    explain_node(nodes_, chain.front(), "", "", text);
  }
  return text;
}

}  // namespace weir
