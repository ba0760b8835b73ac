#pragma once

#include <optional>
#include <string_view>

namespace weir::sql {

/// If Flink has a built-in function of this name, what to call it: "aggregate function", say.
/// This tells a function that Weir lacks from a mistyped one.
std::optional<std::string_view> flink_function_kind(std::string_view name);

}  // namespace weir::sql
