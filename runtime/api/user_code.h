#pragma once

#include <string_view>
#include <utility>

namespace weir::api {

/// Throws the exception being handled as an Error, with `prefix` before its message. One that is an
/// Error already has only passed through the job's code, and goes on as it is.
[[noreturn]] void rethrow_from_user_code(std::string_view prefix);

/// Every call into a job's code goes through here, since that may throw anything. A task adds the
/// operator's name by itself.
template <typename Work>
decltype(auto) call_user_code(std::string_view prefix, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (...) {
    rethrow_from_user_code(prefix);
  }
}

}  // namespace weir::api
