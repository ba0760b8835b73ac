#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/source/source_config.h"
#include "runtime/table/connector.h"

/// A Kafka table's WITH clause; docs/kafka.md lists the options. All of this throws OptionError.
namespace weir::kafka {

inline constexpr std::string_view kPropertiesPrefix = "properties.";

/// Refuses a key that is neither the connector's nor among `format_keys`.
void check_option_keys(const OptionMap& options, std::vector<std::string> format_keys);

/// The valid, distinct names in 'topic'; at least one.
std::vector<std::string> parse_topics(const OptionReader& options);
/// Refuses `name`, which option `key` leads to, unless Kafka allows a topic to have it.
void check_topic_name(const OptionReader& options, std::string_view key, const std::string& name);

/// Everything but the codecs.
SourceConfig parse_source_options(const OptionMap& options, const PlanningContext& context);
SinkConfig parse_sink_options(const OptionMap& all, const PlanningContext& context);

/// As the options spell them.
std::string to_string(Guarantee guarantee);
std::string to_string(Partitioner partitioner);

}  // namespace weir::kafka
