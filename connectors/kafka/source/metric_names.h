#pragma once

#include <array>

#include "runtime/metrics/flink_naming.h"
#include "runtime/metrics/metrics.h"

/// A Kafka source's metrics. Users query these names, so they never change.
namespace weir::kafka::metric {

inline constexpr MetricName kLag{"weir_kafka_source_records_lag",
                                 "The partition's readable end minus the job's position"};
inline constexpr MetricName kLagMax{"weir_kafka_source_records_lag_max",
                                    "The largest lag among the subtask's partitions"};
inline constexpr MetricName kLagSeconds{"weir_kafka_source_lag_seconds",
                                        "How long the partition's next record has been waiting"};
inline constexpr MetricName kCurrentOffset{"weir_kafka_source_current_offset",
                                           "The next offset to read"};
inline constexpr MetricName kCommittedOffset{"weir_kafka_source_committed_offset",
                                             "The offset last committed to the consumer group"};
inline constexpr MetricName kLogEndOffset{"weir_kafka_source_log_end_offset",
                                          "The partition's high watermark"};
inline constexpr MetricName kRemaining{"weir_kafka_source_records_remaining",
                                       "Offsets left to read before a bounded source ends"};
inline constexpr MetricName kPartitionWatermark{"weir_kafka_source_watermark_timestamp_seconds",
                                                "The event time that the partition has reached"};
inline constexpr MetricName kIdle{
    "weir_kafka_source_partition_idle",
    "1 while the partition is idle and does not hold event time back"};
inline constexpr MetricName kPaused{
    "weir_kafka_source_partition_paused",
    "1 while watermark alignment keeps the partition from being read"};
inline constexpr MetricName kCommitsSucceeded{"weir_kafka_source_commits_succeeded_total",
                                              "Offset commits that succeeded"};
inline constexpr MetricName kCommitsFailed{"weir_kafka_source_commits_failed_total",
                                           "Offset commits that failed"};
inline constexpr MetricName kOffsetsLost{"weir_kafka_source_offsets_lost_total",
                                         "Offsets skipped because the broker no longer had them"};
inline constexpr MetricName kValuesIgnored{
    "weir_kafka_source_values_ignored_total",
    "Unreadable values that the format's options turned into NULL"};

inline constexpr auto kFlinkNames = std::to_array<FlinkName>({
    {kLagMax,
     "flink_taskmanager_job_task_operator_KafkaSourceReader_KafkaConsumer_records_lag_max"},
    {.ours = kLag,
     .name = "flink_taskmanager_job_task_operator_pendingRecords",
     .sums_partitions = true},
    // Flink gives the last offset that was read.
    {.ours = kCurrentOffset,
     .name = "flink_taskmanager_job_task_operator_KafkaSourceReader_topic_partition_currentOffset",
     .shift = -1},
    {kCommittedOffset,
     "flink_taskmanager_job_task_operator_KafkaSourceReader_topic_partition_committedOffset"},
    {kCommitsSucceeded, "flink_taskmanager_job_task_operator_KafkaSourceReader_commitsSucceeded"},
    {kCommitsFailed, "flink_taskmanager_job_task_operator_KafkaSourceReader_commitsFailed"},
});

}  // namespace weir::kafka::metric
