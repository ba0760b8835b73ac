#include "base/location.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/file.h"
#include "base/text.h"

namespace weir {
namespace {

/// This also refuses "key:secret@bucket", which would put a secret into every message.
bool is_bucket_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  });
}

std::optional<std::string> s3_location(std::string_view rest) {
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (!is_bucket_name(bucket)) return std::nullopt;
  std::string location = std::string(kS3Scheme).append(bucket);
  for (const auto piece : rest.substr(bucket.size()) | std::views::split('/')) {
    const std::string_view part(piece);
    // Servers differ in what they make of these.
    if (part == "." || part == "..") return std::nullopt;
    if (!part.empty()) location.append("/").append(part);
  }
  return location;
}

}  // namespace

std::optional<std::string> local_path(const std::string& text) {
  for (const std::string_view scheme : {"file://", "file:"}) {
    if (text.starts_with(scheme)) return text.substr(scheme.size());
  }
  return text.contains("://") ? std::nullopt : std::optional(text);
}

std::optional<std::string> parse_location(const std::string& text) {
  if (text.contains('\0')) return std::nullopt;
  for (const std::string_view scheme : {"s3://", "s3a://", "s3p://"}) {
    if (text.starts_with(scheme)) return s3_location(std::string_view(text).substr(scheme.size()));
  }
  return local_path(text);
}

std::string complaint_about_location(const std::string& text) {
  // A URI may hold a password.
  return "must be a path, a file:// URI or s3://BUCKET/PREFIX" +
         (text.contains('@') ? "" : ", not " + quote(text));
}

std::string absolute_location(const std::string& location) {
  return is_on_s3(location) ? location : absolute_path(location);
}

}  // namespace weir
