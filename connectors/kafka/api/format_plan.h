#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/table/record_layout.h"
#include "runtime/api/blueprint.h"
#include "runtime/api/event_time.h"
#include "runtime/api/record_shape.h"

namespace weir::kafka {

/// A node's option that starts so gives a member its name on the wire.
inline constexpr std::string_view kFieldNamePrefix = "field name of ";

/// The table that a source or a sink with a format stands for: it has the node's options, and the
/// columns of its C++ type. All of this throws UsageError. The factories outlive it.
class FormatPlan {
 public:
  FormatPlan(const api::NodeSpec& spec, const abi::Type& type, const OptionMap& options,
             const Plugins& plugins);
  FormatPlan(const FormatPlan&) = delete;
  FormatPlan& operator=(const FormatPlan&) = delete;

  std::vector<std::string> option_keys() const { return layout_.format_option_keys(); }
  /// See Node.
  void add_details(std::vector<std::string>& details) const;

  std::function<std::unique_ptr<ObjectDecoder>(const OperatorContext&)> plan_decoder(
      const api::EventTime& event_time) const;
  /// If the node has a function, that is its partitioner.
  std::function<std::unique_ptr<ObjectEncoder>(const OperatorContext&)> plan_encoder(
      const api::NodeSpec& spec) const;

 private:
  const abi::Type& type_;
  const api::RecordShape shape_;
  const Table table_;
  const RecordLayout layout_;
  const ChangelogMode changelog_;
};

}  // namespace weir::kafka
