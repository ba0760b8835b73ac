#pragma once

#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"

namespace weir {

/// Logs the first fault that 'ignore-parse-errors' passes over. One that comes from a wrong option
/// hits every row, and would otherwise show only as NULLs.
class IgnoredFaults {
 public:
  /// `cause` is called at most once in the object's life.
  void note(std::string_view format, auto cause) {
    if (std::exchange(has_warned_, true)) return;
    log::warn(fmt::format("Ignoring bad {}, and only counting any more: {}", format, cause()));
  }

 private:
  bool has_warned_ = false;
};

}  // namespace weir
