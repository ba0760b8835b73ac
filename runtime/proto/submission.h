#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/graph/job_package.h"

namespace weir {

inline constexpr std::size_t kLargestSubmission = std::size_t{272} << 20;

/// What a user asks a cluster to run.
struct SubmittedJob {
  JobPackage package;
  bool fresh = false;
};

std::string encode(const SubmittedJob& job);
/// Throws UsageError.
SubmittedJob decode_submitted_job(std::string_view bytes);

}  // namespace weir
