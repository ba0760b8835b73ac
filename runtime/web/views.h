#pragma once

#include <string>
#include <vector>

#include "runtime/jobmanager/job_status.h"

/// The JSON that the REST API answers with; docs/rest.md describes it. Users read these fields, so
/// none is ever dropped or renamed.
namespace weir::view {

// With Flink's fields.
std::string overview(const std::vector<JobStatus>& jobs,
                     const std::vector<TaskManagerStatus>& task_managers);
std::string job_ids(const std::vector<JobStatus>& jobs);
std::string job_overviews(const std::vector<JobStatus>& jobs);
std::string job_details(const JobStatus& job);
std::string job_state(const JobStatus& job);
std::string checkpoints(const JobStatus& job);
std::string exceptions(const JobStatus& job);
std::string operation(const OperationStatus& operation);
std::string task_managers(const std::vector<TaskManagerStatus>& task_managers);

// What `weir status --json` and `weir list --json` print.
std::string status(const JobStatus& job);
std::string statuses(const std::vector<JobStatus>& jobs);

/// An object with one field.
std::string field(const std::string& name, const std::string& value);
std::string error(const std::string& message);

}  // namespace weir::view
