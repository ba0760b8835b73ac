#pragma once

#include <string_view>

#include "weir/detail/abi.h"

/// Whether a job fits this process. Both throw UsageError with the reason why not, as "it ...".
namespace weir::api {

/// Looks at a shared library's bytes, and runs none of them.
void check_library(std::string_view bytes);

void check_build(const abi::Build& theirs);

}  // namespace weir::api
