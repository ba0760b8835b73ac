#pragma once

#include <memory>

#include "runtime/table/format.h"

namespace weir::protobuf {

/// Flink's `protobuf`, with the message type from a file in place of a Java class, and with or
/// without Confluent's framing.
std::unique_ptr<const Format> make_format();

}  // namespace weir::protobuf
