#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace weir::kafka {

inline constexpr std::size_t kLongestTopicName = 249;

/// Whether Kafka allows a topic to have this name.
bool is_topic_name(std::string_view name);

/// A regular expression, in Java's syntax, that chooses topics by name. Threads may share it.
class TopicPattern {
 public:
  /// Throws UsageError, saying what is wrong and where.
  explicit TopicPattern(std::string regex);

  /// Throws PermanentError if the answer takes too many steps.
  bool matches(std::string_view whole_name) const;
  const std::string& text() const { return text_; }

 private:
  struct Code;

  std::string text_;
  std::shared_ptr<const Code> code_;
};

}  // namespace weir::kafka
