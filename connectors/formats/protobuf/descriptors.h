#pragma once

#include <memory>

#include "base/options.h"

namespace google::protobuf {
class Descriptor;
}

namespace weir::protobuf {

/// The message type that the options name. The pointer owns all the descriptors
/// that it reaches. Throws OptionError.
std::shared_ptr<const google::protobuf::Descriptor> load_descriptor(const OptionReader& options);

}  // namespace weir::protobuf
