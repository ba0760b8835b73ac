#include "runtime/api/blueprint.h"

#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "runtime/graph/job_config.h"

namespace weir::api {

std::optional<std::string> NodeSpec::option(std::string_view key) const {
  return OptionReader(options).text(key);
}

std::optional<std::int64_t> NodeSpec::number(std::string_view key) const {
  return option(key).and_then(parse_integer);
}

OptionMap NodeSpec::options_after(std::string_view prefix) const {
  OptionMap found;
  for (const auto& [key, value] : options) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

std::string NodeSpec::failure_prefix() const { return quote(name) + " failed: "; }

abi::NodeId Blueprint::add_node(std::string_view kind,
                                std::shared_ptr<const abi::Function> function) {
  nodes_.push_back({.kind = std::string(kind), .function = std::move(function)});
  return static_cast<abi::NodeId>(nodes_.size() - 1);
}

void Blueprint::set_option(abi::NodeId node, std::string_view key, std::string_view value) {
  nodes_.at(node).options[std::string(key)] = value;
}

void Blueprint::set_timestamp_assigner(abi::NodeId node,
                                       std::shared_ptr<const abi::TimestampAssigner> assigner) {
  nodes_.at(node).timestamps = std::move(assigner);
}

void Blueprint::set_output_type(abi::NodeId node, const abi::Type& type) {
  nodes_.at(node).output_type = &type;
}

void Blueprint::add_input(abi::NodeId node, std::size_t port, abi::NodeId from,
                          std::string_view side_output, const abi::Type& type, abi::Routing routing,
                          std::shared_ptr<const abi::KeySelector> keys) {
  if (!side_output.empty()) nodes_.at(from).side_outputs.emplace(side_output, &type);
  nodes_.at(node).inputs.push_back({.port = port,
                                    .node = from,
                                    .side_output = std::string(side_output),
                                    .type = &type,
                                    .routing = routing,
                                    .keys = std::move(keys)});
}

void Blueprint::configure(std::string_view key, std::string_view value) {
  configuration_[current_key(std::string(key))] = value;
}

std::vector<std::string> Blueprint::arguments() {
  for (std::size_t i = 0; i < arguments_.size(); ++i) read_.insert(i);
  return arguments_;
}

std::optional<std::string> Blueprint::parameter(std::string_view name) {
  const std::string& flag = flags_asked_for_.emplace_back("--" + std::string(name));
  // The last of two with one name wins.
  std::optional<std::string> value;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].starts_with(flag + "=")) {
      value = arguments_[i].substr(flag.size() + 1);
      read_.insert(i);
    } else if (arguments_[i] == flag) {
      if (i + 1 == arguments_.size() || arguments_[i + 1].starts_with("--")) {
        throw UsageError(fmt::format("the job's argument {} needs a value", quote(flag)));
      }
      value = arguments_[i + 1];
      read_.insert({i, i + 1});
    }
  }
  return value;
}

void Blueprint::check_arguments_were_read() const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (read_.contains(i)) continue;
    // Only a name is shown, since anything else may be a secret.
    if (!arguments_[i].starts_with("--")) {
      throw UsageError(fmt::format("the job has no use for argument {} after '--'", i + 1));
    }
    const std::string flag = arguments_[i].substr(0, arguments_[i].find('='));
    throw UsageError("the job has no use for the argument " + quote(flag) +
                     did_you_mean(flag, flags_asked_for_));
  }
}

}  // namespace weir::api
