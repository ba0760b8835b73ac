#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/table/format.h"

namespace weir {

/// How messages lie in a file: by default, one on each line. Any thread may call the functions.
struct TextLayout {
  /// The position of the last byte of the line break that ends the message at the start of `text`.
  /// With npos the message takes all of the text; or, unless that `is_all` there is, more is needed
  /// to tell.
  std::function<std::size_t(std::string_view text, bool is_all)> find_end =
      [](std::string_view text, bool /*is_all*/) { return text.find('\n'); };

  /// How many of a file's first messages are its header. Throws PermanentError, with the cause
  /// alone, if the header shows that the rest would be misread. `file` is for warnings. Empty for a
  /// format without headers.
  std::function<std::size_t(std::span<const std::string_view> messages, const std::string& file)>
      count_header;

  /// A line of nothing but these is an empty message.
  std::string blanks;
  /// A byte order mark is then no part of the first message, and a file of another kind is refused.
  bool is_utf8 = false;
  /// Whether find_end passes over the line breaks that the format's encoder writes.
  bool may_span_lines = false;
};

/// Mixed into a Format whose messages are text. Any other has the default TextLayout.
class TextFormat {
 public:
  virtual ~TextFormat() = default;

  virtual TextLayout plan_layout(const Schema& schema, const OptionReader& options) const = 0;
};

}  // namespace weir
