#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/sink/sink_state.h"
#include "connectors/kafka/sink/topic_directory.h"
#include "state/operator_state.h"

namespace weir::kafka {

/// How one subtask's output reaches Kafka, under some guarantee. The sender's thread makes all
/// calls, and they may block. After an error only explain() and abandon() follow.
class Delivery {
 public:
  virtual ~Delivery() = default;

  virtual void start() {}
  virtual void write(std::string_view block) = 0;
  /// At a barrier: makes what was written as safe as the guarantee demands. If the result has
  /// pending output, nothing more is written until that checkpoint's fate is known.
  virtual SubtaskState seal() = 0;
  /// A checkpoint with pending output is complete.
  virtual void commit() {}
  /// Called about once a second while there is nothing to do. Throws if something has gone wrong.
  virtual void check() = 0;
  /// The job ends in good order.
  virtual void close() {}

  /// The error to report for `error`, which may have a deeper cause.
  virtual Error explain(const Error& error) { return error; }
  /// The attempt is over.
  virtual void abandon() {}
};

/// The references must outlive the result.
std::unique_ptr<Delivery> make_plain_delivery(const SinkConfig& config, const SinkTarget& target,
                                              TopicDirectory& topics,
                                              const std::stop_token& cancelled);
std::unique_ptr<Delivery> make_exactly_once_delivery(const SinkConfig& config,
                                                     const SinkTarget& target,
                                                     TopicDirectory& topics, std::size_t subtask,
                                                     std::unique_ptr<Producer> fenced,
                                                     std::string attachment_directory,
                                                     const std::stop_token& cancelled);

}  // namespace weir::kafka
