#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"

// JSON values as views of their text, which keeps every digit of a number.

namespace weir::sql {

/// The value that `text` holds, if it is valid JSON. The other functions take only such values.
std::optional<std::string_view> parse_json(std::string_view text);

inline bool is_json_scalar(std::string_view value) { return value[0] != '{' && value[0] != '['; }

/// The elements of an array, or the keys and values of an object in turn.
std::vector<std::string_view> parts_of(std::string_view value);

/// The characters of a string, or the text of another scalar.
std::string json_scalar_text(std::string_view value);

/// Writes the value as Flink does: without spaces, and with the keys of an object in order.
void write_json(ByteBuffer& out, std::string_view value);

/// A path such as `lax $.items[0].name`.
class JsonPath {
 public:
  /// Throws ValueError.
  explicit JsonPath(std::string_view path);

  /// A value that is missing is then empty, where otherwise it is an error.
  bool is_lax() const { return is_lax_; }

  /// With a wildcard, the answer is an array of what was found, built in `storage`. A null is
  /// not found.
  std::optional<std::string_view> find(std::string_view value, std::string& storage) const;

 private:
  /// A wildcard if it has neither. A negative index counts from the end.
  struct Step {
    std::optional<std::string> key;
    std::optional<std::int64_t> index;
  };

  static Step take_step(std::string_view& path);
  static void follow(const Step& step, std::string_view value,
                     std::vector<std::string_view>& found);

  bool is_lax_ = false;
  bool has_wildcard_ = false;
  std::vector<Step> steps_;
};

}  // namespace weir::sql
