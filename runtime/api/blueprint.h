#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "weir/detail/abi.h"

namespace weir::api {

struct InputSpec {
  std::size_t port = 0;
  abi::NodeId node = 0;
  std::string side_output;
  const abi::Type* type = nullptr;
  abi::Routing routing = abi::Routing::kForward;
  std::shared_ptr<const abi::KeySelector> keys;
};

/// A node as the job described it.
struct NodeSpec {
  std::string kind;
  OptionMap options;
  std::shared_ptr<const abi::Function> function;
  std::shared_ptr<const abi::TimestampAssigner> timestamps;
  std::vector<InputSpec> inputs;
  /// Null unless the job has named it.
  const abi::Type* output_type = nullptr;
  /// The side outputs that are read, and as what.
  std::multimap<std::string, const abi::Type*, std::less<>> side_outputs;
  /// As in Node. The planner sets it.
  std::string name;

  std::optional<std::string> option(std::string_view key) const;
  std::optional<std::int64_t> number(std::string_view key) const;
  /// Those whose keys start with `prefix`, without it.
  OptionMap options_after(std::string_view prefix) const;
  /// Starts the message of a failure outside any task, as a task would.
  std::string failure_prefix() const;
};

/// Takes down what a job's entry says, without judging it.
class Blueprint final : public abi::Graph {
 public:
  explicit Blueprint(std::vector<std::string> arguments = {}) : arguments_(std::move(arguments)) {}

  const std::vector<NodeSpec>& nodes() const { return nodes_; }
  const OptionMap& configuration() const { return configuration_; }
  /// Throws UsageError for an argument that the job has not asked for.
  void check_arguments_were_read() const;

  abi::NodeId add_node(std::string_view kind,
                       std::shared_ptr<const abi::Function> function) override;
  void set_option(abi::NodeId node, std::string_view key, std::string_view value) override;
  void set_timestamp_assigner(abi::NodeId node,
                              std::shared_ptr<const abi::TimestampAssigner> assigner) override;
  void add_input(abi::NodeId node, std::size_t port, abi::NodeId from, std::string_view side_output,
                 const abi::Type& type, abi::Routing routing,
                 std::shared_ptr<const abi::KeySelector> keys) override;
  void configure(std::string_view key, std::string_view value) override;
  std::vector<std::string> arguments() override;
  std::optional<std::string> parameter(std::string_view name) override;
  void set_output_type(abi::NodeId node, const abi::Type& type) override;

 private:
  std::vector<NodeSpec> nodes_;
  OptionMap configuration_;
  std::vector<std::string> arguments_;
  /// Indexes into arguments_.
  std::set<std::size_t> read_;
  std::vector<std::string> flags_asked_for_;
};

}  // namespace weir::api
