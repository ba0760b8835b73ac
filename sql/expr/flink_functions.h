#pragma once

#include <optional>
#include <string_view>

namespace weir::sql {

/// If this names a function that Flink has and Weir lacks, what to call it: "aggregate function",
/// say. That tells it from a mistyped name.
std::optional<std::string_view> flink_function_kind(std::string_view name);

}  // namespace weir::sql
