#pragma once

#include <optional>
#include <string>

#include "base/options.h"

namespace weir::cli {

/// Reads config.yaml: from `path`, which may also be its directory, or else from WEIR_CONF_DIR.
/// Nested keys are joined with dots. Empty if neither is given. Throws UsageError.
OptionMap read_config_file(const std::optional<std::string>& path);

}  // namespace weir::cli
