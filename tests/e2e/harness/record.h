#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weir::e2e {

using Headers = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct Record {
  std::optional<std::string> key;
  std::string value;
  std::int32_t partition = 0;
  /// In epoch milliseconds. Writing 0 takes the current time.
  std::int64_t timestamp = 0;
  Headers headers;
  /// The value is null, which `value` shows as empty.
  bool is_tombstone = false;
  /// Set by reading.
  std::int64_t offset = 0;
  /// Set by reading: when the reader got it, in epoch milliseconds.
  std::int64_t seen_at = 0;

  /// The last header of that name, if there is one and it is not null.
  std::optional<std::string> header(const std::string& name) const {
    std::optional<std::string> found;
    for (const auto& [each, bytes] : headers) {
      if (each == name) found = bytes;
    }
    return found;
  }
};

using Records = std::vector<Record>;

}  // namespace weir::e2e
