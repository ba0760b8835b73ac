#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Where checkpoints are kept: a path, or "s3://bucket/key". Either is joined to a name by a slash.
namespace weir {

inline constexpr std::string_view kS3Scheme = "s3://";

inline bool is_on_s3(std::string_view location) { return location.starts_with(kS3Scheme); }

/// The path in a path or a file:// URI. None for any other URI.
std::optional<std::string> local_path(const std::string& text);

/// The location that a user means by `text`, if any. Flink's s3a:// and s3p:// count as s3://.
std::optional<std::string> parse_location(const std::string& text);

/// "must be ..., not ...", for a `text` that is no location.
std::string complaint_about_location(const std::string& text);

/// The same place for a process with another working directory.
std::string absolute_location(const std::string& location);

}  // namespace weir
