#pragma once

#include "runtime/metrics/metrics.h"

/// A Kafka source's metrics. Users query these names, so they never change.
namespace weir::kafka::metric {

inline constexpr MetricName kLag{"weir_kafka_source_records_lag",
                                 "The partition's readable end minus the job's position"};
inline constexpr MetricName kLagMax{"weir_kafka_source_records_lag_max",
                                    "The largest lag among the subtask's partitions"};
inline constexpr MetricName kCurrentOffset{"weir_kafka_source_current_offset",
                                           "The next offset to read"};
inline constexpr MetricName kCommittedOffset{"weir_kafka_source_committed_offset",
                                             "The offset last committed to the consumer group"};
inline constexpr MetricName kLogEndOffset{"weir_kafka_source_log_end_offset",
                                          "The partition's high watermark"};
inline constexpr MetricName kRemaining{"weir_kafka_source_records_remaining",
                                       "Offsets left to read before a bounded source ends"};
inline constexpr MetricName kCommitsSucceeded{"weir_kafka_source_commits_succeeded_total",
                                              "Offset commits that succeeded"};
inline constexpr MetricName kCommitsFailed{"weir_kafka_source_commits_failed_total",
                                           "Offset commits that failed"};
inline constexpr MetricName kOffsetsLost{"weir_kafka_source_offsets_lost_total",
                                         "Offsets skipped because the broker no longer had them"};
inline constexpr MetricName kValuesIgnored{
    "weir_kafka_source_values_ignored_total",
    "Unreadable values that the format's options turned into NULL"};

}  // namespace weir::kafka::metric
