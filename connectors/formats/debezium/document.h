#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "connectors/formats/json/token_reader.h"

// JSON that is checked once, and can then be visited in any order with no further errors.

namespace weir::debezium {

/// A value in a Document, good until that parses another text; or, by default, one that is absent.
class Value {
 public:
  Value() = default;
  /// `first` is the entry of its first token in the index of `text`.
  Value(json::TokenReader& tokens, const char* text, const std::uint32_t* first);

  explicit operator bool() const { return first_ != nullptr; }
  /// One that is absent is null too.
  bool is_null() const { return first_byte() == 'n'; }
  bool is_object() const { return first_byte() == '{'; }
  bool is_array() const { return first_byte() == '['; }
  bool is_string() const { return first_byte() == '"'; }
  bool is_number() const {
    return first_byte() == '-' || (first_byte() >= '0' && first_byte() <= '9');
  }

  /// As it is written; "null" if it is absent.
  std::string_view text() const;
  /// A string's characters, and any other value's text(). They last until the next string or name
  /// of the document is read.
  std::string_view content() const;
  /// As an error message shows it.
  std::string excerpt() const;

  /// Calls visit(name, value), unless this is no object. A name lasts as long as a content().
  template <typename Visit>
  void for_each_member(const Visit& visit) const {
    if (!is_object()) return;
    for (const std::uint32_t* next = first_ + 1; next < end_ - 1;) {
      const Value value = at(next + 2);
      visit(at(next).content(), value);
      next = value.end_ + 1;
    }
  }

  /// Calls visit(value), unless this is no array.
  template <typename Visit>
  void for_each_element(const Visit& visit) const {
    if (!is_array()) return;
    for (const std::uint32_t* next = first_ + 1; next < end_ - 1;) {
      const Value value = at(next);
      visit(value);
      next = value.end_ + 1;
    }
  }

  /// The last member of that name. It is absent if there is none, or this is no object.
  Value operator[](std::string_view name) const;

 private:
  char first_byte() const { return first_ == nullptr ? 'n' : text_[*first_]; }
  Value at(const std::uint32_t* token) const { return {*tokens_, text_, token}; }

  json::TokenReader* tokens_ = nullptr;
  const char* text_ = nullptr;
  const std::uint32_t* first_ = nullptr;
  /// The entry after that of its last token.
  const std::uint32_t* end_ = nullptr;
};

/// It keeps buffers for the longest text that it has seen.
class Document {
 public:
  /// The value of `head` and `rest` joined. It is absent unless they are one value of strict JSON.
  Value parse(std::string_view head, std::string_view rest = {});

 private:
  ByteBuffer text_;
  json::TokenReader tokens_;
};

}  // namespace weir::debezium
