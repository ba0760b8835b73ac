#pragma once

#include "base/error.h"
#include "runtime/graph/job_package.h"
#include "runtime/graph/task_id.h"
#include "runtime/graph/watermark_group.h"
#include "runtime/metrics/figures.h"
#include "runtime/proto/control.pb.h"

/// Between the runtime's types and their wire forms. Only source files include this header.
namespace weir::rpc {

using OperatorStates = google::protobuf::RepeatedPtrField<OperatorState>;

void write(const weir::TaskId& task, TaskId& out);
void write(const weir::JobPackage& package, JobPackage& out);
void write(const TaskSnapshot& snapshot, OperatorStates& out);
void write(const JobFigures& figures, AllFigures& out);
void write(const weir::GroupWatermarks& watermarks, GroupWatermarks& out);
void write(const Error& error, Failure& out);

weir::TaskId read(const TaskId& task);
weir::JobPackage read(const JobPackage& package);
TaskSnapshot read(const OperatorStates& states);
JobFigures read(const AllFigures& figures);
weir::GroupWatermarks read(const GroupWatermarks& watermarks);
Error read(const Failure& failure);

}  // namespace weir::rpc
