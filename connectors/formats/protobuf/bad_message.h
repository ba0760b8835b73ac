#pragma once

#include <stdexcept>

namespace weir::protobuf {

/// A message that does not suit its type or the table. It carries the cause.
class BadMessage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weir::protobuf
