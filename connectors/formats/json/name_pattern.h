#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace weir::json {

/// Recognises one field name in JSON text with a few word compares, without finding its end first.
class NamePattern {
 public:
  /// How many bytes matches() reads in any case.
  static constexpr std::size_t kHeadBytes = 16;

  explicit NamePattern(std::string_view name) {
    const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    if (std::any_of(name.begin(), name.end(), needs_escape)) {
      // With an empty mask, this matches nothing.
      head_[0] = 1;
      return;
    }
    const std::string text = std::string(name) + '"';
    const std::size_t head_bytes = std::min(text.size(), kHeadBytes);
    std::memcpy(head_.data(), text.data(), head_bytes);
    std::memset(mask_.data(), 0xFF, head_bytes);
    tail_ = text.substr(head_bytes);
  }

  /// Whether `text` starts with the name, written without escapes, and a closing quote. The text
  /// must end in kHeadBytes zeros.
  bool matches(const char* text) const {
    Words words;
    std::memcpy(words.data(), text, kHeadBytes);
    return (words[0] & mask_[0]) == head_[0] && (words[1] & mask_[1]) == head_[1] &&
           (tail_.empty() || std::strncmp(text + kHeadBytes, tail_.c_str(), tail_.size()) == 0);
  }

 private:
  using Words = std::array<std::uint64_t, kHeadBytes / sizeof(std::uint64_t)>;

  Words head_{};
  Words mask_{};
  std::string tail_;
};

}  // namespace weir::json
