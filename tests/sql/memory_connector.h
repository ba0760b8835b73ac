#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/table/connector.h"

namespace weir::sql {

/// Messages by the name of their topic.
using Topics = std::map<std::string, std::vector<std::string>>;

/// Reads and writes the topic that a table's 'topic' option names, or else the one named like the
/// table, in its 'format' or else in JSON. A source emits its topic as one batch; each of its
/// metadata columns holds the message's position. It also takes these options:
///   'prefix'            the uid of a sink, which two may not share
///   'state'             the uid of a sink, which two may share
///   'changelog'         append, upsert or retract; with the last two, "-" before a message is a
///                       delete, and a sink writes "+" or "-" before each
///   'parallelism'
///   'scan.errors.policy'  skip, for expressions that fail
/// and ignores those that only Kafka knows. `topics` must outlive the connector and its operators.
std::unique_ptr<const Connector> make_memory_connector(Topics& topics);

}  // namespace weir::sql
