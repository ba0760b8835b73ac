#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/log.h"

namespace weir {

/// Logs the first fault that 'ignore-parse-errors' passes over. One that comes from a wrong option
/// hits every row, and would otherwise show only as NULLs.
class IgnoredFaults {
 public:
  /// `cause` is called at most once in the object's life.
  void note(std::string_view format, auto cause) {
    if (std::exchange(has_warned_, true)) return;
    log::warn("Ignoring bad " + std::string(format) + ", and only counting any more: " + cause());
  }

 private:
  bool has_warned_ = false;
};

}  // namespace weir
