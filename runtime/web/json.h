#pragma once

#include <string>

#include <nlohmann/json.hpp>

/// Only source files include this header.
namespace weir {

/// Keeps its fields in order, for people who read it.
using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace weir
