#pragma once

#include <span>
#include <string>

#include "base/options.h"

namespace google::protobuf {
class Descriptor;
class FileDescriptor;
}  // namespace google::protobuf

namespace weir::protobuf {

/// "Order.Line" for shop.Order.Line.
std::string name_in_package(const google::protobuf::Descriptor& message);

/// The type that 'message-class-name' names in `files` or their imports: by its full name, its Java
/// class, or its name within its package. Without the option, the only message of `files`. Throws
/// OptionError.
const google::protobuf::Descriptor& find_message(
    std::span<const google::protobuf::FileDescriptor* const> files, const OptionReader& options);

}  // namespace weir::protobuf
