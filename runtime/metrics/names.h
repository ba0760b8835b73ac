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

}  // namespace weir::metric
