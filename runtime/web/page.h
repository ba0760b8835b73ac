#pragma once

#include <optional>

#include "runtime/web/http.h"

namespace weir {

/// The file of the web page that `request` asks for, if any. They are built in from page/.
std::optional<http::Response> page_file_for(const http::Request& request);

}  // namespace weir
