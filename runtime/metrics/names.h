#pragma once

#include "runtime/metrics/metrics.h"

/// The runtime's metrics. Users query these names, so they never change.
namespace weir::metric {

inline constexpr MetricName kRecordsIn{"weir_records_in_total",
                                       "Records that reached the operator"};
inline constexpr MetricName kRecordsOut{"weir_records_out_total",
                                        "Records that the operator passed on or wrote"};
inline constexpr MetricName kRecordsFiltered{"weir_records_filtered_total",
                                             "Records dropped by a condition, or that held no row"};
inline constexpr MetricName kRecordsLate{"weir_records_late_total",
                                         "Records dropped for arriving behind the watermark"};
inline constexpr MetricName kRecordsRejected{"weir_records_rejected_total",
                                             "Records that could not be read or written"};

inline constexpr MetricName kBusy{"weir_operator_busy_ratio",
                                  "The share of the last few seconds spent in the operator itself"};
inline constexpr MetricName kBackPressured{
    "weir_operator_backpressured_ratio",
    "The share of the last few seconds in which the operator waited for room for its output"};
inline constexpr MetricName kWatermark{"weir_operator_watermark_timestamp_seconds",
                                       "The event time that the operator has reached"};
inline constexpr MetricName kStateSize{"weir_operator_state_size_bytes",
                                       "The size of the operator's keyed state"};

inline constexpr MetricName kCheckpointsCompleted{"weir_checkpoints_completed_total",
                                                  "Checkpoints that were published"};
inline constexpr MetricName kCheckpointsFailed{"weir_checkpoints_failed_total",
                                               "Checkpoints that were begun and not published"};
inline constexpr MetricName kCheckpointDuration{
    "weir_checkpoint_duration_seconds", "Time from a checkpoint's barrier to its publication"};
inline constexpr MetricName kLastCheckpointTime{"weir_checkpoint_last_completed_timestamp_seconds",
                                                "When the newest checkpoint was published"};
inline constexpr MetricName kLastCheckpointDuration{"weir_checkpoint_last_duration_seconds",
                                                    "How long the newest checkpoint took"};
inline constexpr MetricName kLastCheckpointSize{"weir_checkpoint_last_size_bytes",
                                                "The size of the newest checkpoint"};
inline constexpr MetricName kJobRestarts{"weir_job_restarts_total", "Restarts after a failure"};

inline constexpr MetricName kJobInfo{"weir_job_info", "Always 1; its labels identify the job"};
inline constexpr MetricName kDeploymentInfo{
    "weir_deployment_info",
    "Always 1; its labels identify the job, its attempt, and the TaskManager that runs subtasks"};

}  // namespace weir::metric
