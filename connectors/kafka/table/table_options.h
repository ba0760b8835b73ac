#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/topic_pattern.h"
#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/source/source_config.h"
#include "runtime/table/connector.h"

/// A Kafka table's WITH clause; docs/kafka.md lists the options. All of this throws OptionError.
namespace weir::kafka {

inline constexpr std::string_view kPropertiesPrefix = "properties.";

/// Refuses a key that is neither the connector's nor among `format_keys`.
void check_option_keys(const OptionMap& options, std::vector<std::string> format_keys);

/// One of the two is there.
struct TopicChoice {
  /// Valid and distinct.
  std::vector<std::string> names;
  std::optional<TopicPattern> pattern;
};

/// Needs exactly one of 'topic' and 'topic-pattern'.
TopicChoice parse_topic_choice(const OptionReader& options);
/// Refuses `name`, which option `key` leads to, unless Kafka allows a topic to have it.
void check_topic_name(const OptionReader& options, std::string_view key, const std::string& name);

/// Everything but the codecs.
SourceConfig parse_source_options(const OptionMap& options, const PlanningContext& context);
SinkConfig parse_sink_options(const OptionMap& all, const PlanningContext& context);

/// A sink's lines in a plan: where it writes, and under what guarantee. They feed the plan's
/// fingerprint.
std::vector<std::string> describe(const SinkConfig& config);

/// As the options spell them.
std::string to_string(Guarantee guarantee);
std::string to_string(Partitioner partitioner);

}  // namespace weir::kafka
