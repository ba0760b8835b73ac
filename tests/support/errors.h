#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/error.h"

namespace weir::test {

/// The message of the error that `work` throws. Anything else gives a text that no test expects.
template <typename Work>
std::string message_of(ErrorKind kind, Work work) {
  const std::optional<Error> error = error_from(work);
  if (!error) return "(nothing was thrown)";
  if (error->kind() == kind) return error->what();
  return "(an error of kind " + std::to_string(std::to_underlying(error->kind())) + ")";
}

}  // namespace weir::test
