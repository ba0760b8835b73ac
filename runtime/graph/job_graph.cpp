#include "runtime/graph/job_graph.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace weir {
namespace {

void explain_node(const std::vector<Node>& nodes, NodeIndex index, const std::string& first_prefix,
                  const std::string& prefix, std::string& text) {
  const Node& node = nodes[index];
  std::vector<NodeIndex> readers;
  for (NodeIndex other = index + 1; other < nodes.size(); ++other) {
    const std::optional<NodeInput>& input = nodes[other].input;
    if (input && input->node == index) readers.push_back(other);
  }

  text += first_prefix + printable(node.name);
  if (!node.input) {
    text += fmt::format("  (parallelism {})", node.parallelism);
  } else if (!node.input->side_output.empty()) {
    text += fmt::format("  (side output {})", quote(node.input->side_output));
  }
  text += '\n';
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
  if (node.input && nodes_.at(node.input->node).parallelism != node.parallelism) {
    throw std::logic_error("a node must have the parallelism of its input");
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
    const std::optional<NodeInput>& input = nodes_[index].input;
    if (!input) chains.emplace_back();
    chain_of[index] = input ? chain_of[input->node] : chains.size() - 1;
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
    add(node.input ? fmt::format("{} {}", node.input->node, node.input->side_output) : "");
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
