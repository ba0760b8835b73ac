#include "connectors/formats/json/scanner.h"

#include <cstring>
#include <new>
#include <utility>

#include <simdjson.h>

#include "connectors/formats/json/syntax.h"

// The vector code that this file uses, which indexes a document and unescapes strings, lies in
// simdjson's library: built for each kind of processor, and chosen at run time. What is inlined
// here is scalar and gains nothing from AVX2, so it needs no second build.

namespace weir::json {
namespace {

namespace ondemand = simdjson::ondemand;

/// Joins the messages of a run into one JSON array, since simdjson costs much less for one long
/// document than for many short ones. If the array is valid and its elements start exactly where
/// the messages do, each message is valid by itself.
///
/// On-Demand checks only what it is asked to read, so every value is read. Each private function
/// returns false on a syntax error; `depth` is the number of containers around its value.
class OnDemandScanner final : public Scanner {
 public:
  bool scan(std::span<const Message> run, RowBuilder& rows) override {
    join(run);
    ondemand::document document;
    const simdjson::error_code error =
        parser_.iterate(input_.data(), input_.size(), input_.size() + kPadding).get(document);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    ondemand::array elements;
    if (error || document.get_array().get(elements)) return false;

    auto message = run.begin();
    const char* start = input_.data() + 1;
    for (auto element : elements) {
      ondemand::value value;
      if (element.get(value) || message == run.end()) return false;
      if (value.raw_json_token().data() != start) return false;
      rows.begin_message(message->index);
      if (!read_message(value, rows)) return false;
      rows.finish_message();
      start += message->text.size() + 1;
      ++message;
    }
    return message == run.end() && document.at_end();
  }

 private:
  using Kind = Token::Kind;
  static constexpr std::size_t kPadding = simdjson::SIMDJSON_PADDING;
  static_assert(kPadding >= NamePattern::kHeadBytes);

  void join(std::span<const Message> run) {
    input_.clear();
    for (const Message& message : run) {
      input_.push_back(input_.empty() ? '[' : ',');
      input_.append(message.text);
    }
    input_.push_back(']');
    std::memset(input_.spare(kPadding), 0, kPadding);
    has_escapes_ = input_.view().contains('\\');
  }

  static char first_byte(ondemand::value& value) { return *value.raw_json_token().data(); }
  static bool is_container(ondemand::value& value) {
    return first_byte(value) == '{' || first_byte(value) == '[';
  }

  bool read_message(ondemand::value& value, RowBuilder& rows) {
    if (first_byte(value) != '[') return read_row(value, 0, rows);
    ondemand::array elements;
    if (value.get_array().get(elements)) return false;
    for (auto element : elements) {
      ondemand::value row;
      if (element.get(row) || !read_row(row, 1, rows)) return false;
    }
    return true;
  }

  bool read_row(ondemand::value& value, int depth, RowBuilder& rows) {
    if (first_byte(value) != '{') [[unlikely]] {
      Token token;
      if (!read_token(value, depth, token)) return false;
      rows.spoil_message("expected a JSON object, but found " + excerpt(token));
      return true;
    }
    ondemand::object object;
    if (value.get_object().get(object)) return false;
    rows.begin_row();
    for (auto next : object) {
      ondemand::field field;
      if (std::move(next).get(field)) return false;
      RowBuilder::Slot* slot = rows.predicted_slot();
      if (slot == nullptr || !slot->name.matches(field.key().raw())) [[unlikely]] {
        Token name;
        if (!unescape(field.escaped_key(), name)) return false;
        slot = name.kind == Kind::kString ? rows.find_slot(name.text) : nullptr;
      }
      const bool wanted = slot != nullptr && rows.begin_field(*slot);
      if (!read_field(field.value(), depth + 1, wanted ? slot : nullptr, rows)) return false;
    }
    rows.finish_row();
    return true;
  }

  /// Without a slot the value is only checked. Plain integers and strings take no call.
  [[gnu::always_inline]] bool read_field(ondemand::value& value, int depth, RowBuilder::Slot* slot,
                                         RowBuilder& rows) {
    Token token;
    if (first_byte(value) == '"') {
      if (!read_string(value, token)) return false;
      if (slot != nullptr) rows.set(*slot, token);
      return true;
    }
    std::int64_t integer = 0;
    if ((slot == nullptr || slot->takes_integers) && !value.get_int64().get(integer)) {
      if (slot != nullptr) rows.set_integer(*slot, integer);
      return true;
    }
    return read_other_field(value, depth, slot, rows);
  }

  bool read_other_field(ondemand::value value, int depth, RowBuilder::Slot* slot,
                        RowBuilder& rows) {
    if (slot == nullptr) return walk(value, depth, nullptr);
    Token token;
    if (!read_token(value, depth, token)) return false;
    rows.set(*slot, token);
    return true;
  }

  /// The token's text lasts until the next value is read.
  bool read_token(ondemand::value& value, int depth, Token& token) {
    if (!is_container(value)) return read_scalar(value, token);
    compact_.clear();
    if (!walk(value, depth, &compact_)) return false;
    token = {Kind::kContainer, compact_.view()};
    return true;
  }

  [[gnu::always_inline]] bool read_string(ondemand::value& value, Token& token) {
    std::string_view text = value.raw_json_token();
    while (text.back() != '"') text.remove_suffix(1);
    // Left unread, a string with a colon after it would pass for a field name.
    return value.get_raw_json_string().error() == simdjson::SUCCESS &&
           unescape({text.data() + 1, text.size() - 2}, token);
  }

  bool read_scalar(ondemand::value& value, Token& token) {
    if (first_byte(value) == '"') return read_string(value, token);
    std::string_view text = value.raw_json_token();
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    token.text = text;
    if (text == "null") {
      token.kind = Kind::kNull;
    } else if (text == "true" || text == "false") {
      token.kind = Kind::kBoolean;
    } else {
      token.kind = Kind::kNumber;
      return is_number(text);
    }
    return true;
  }

  /// `content` is what stands between a string's quotes in input_.
  bool unescape(std::string_view content, Token& token) {
    token = {Kind::kString, content};
    return !has_escapes_ || !content.contains('\\') || replace_escapes(token);
  }

  bool replace_escapes(Token& token) {
    const ondemand::raw_json_string raw(reinterpret_cast<const std::uint8_t*>(token.text.data()));
    auto* out = reinterpret_cast<std::uint8_t*>(unescaped_.spare(token.text.size() + kPadding));
    if (parser_.unescape(raw, out).get(token.text) == simdjson::SUCCESS) return true;
    token.kind = Kind::kLoneSurrogate;
    return parser_.unescape(raw, out, /*allow_replacement=*/true).error() == simdjson::SUCCESS;
  }

  /// Checks a value and, given `copy`, appends it there as compact JSON.
  bool walk(ondemand::value& value, int depth, ByteBuffer* copy) {
    if (is_container(value)) {
      if (depth >= kMaxNesting) return false;
      return first_byte(value) == '{' ? walk_object(value, depth + 1, copy)
                                      : walk_array(value, depth + 1, copy);
    }
    Token token;
    if (!read_scalar(value, token)) return false;
    if (copy != nullptr) append_compact(*copy, token);
    return true;
  }

  bool walk_object(ondemand::value& value, int depth, ByteBuffer* copy) {
    ondemand::object object;
    if (value.get_object().get(object)) return false;
    put(copy, '{');
    bool first = true;
    for (auto next : object) {
      ondemand::field field;
      Token name;
      if (std::move(next).get(field) || !unescape(field.escaped_key(), name)) return false;
      if (!std::exchange(first, false)) put(copy, ',');
      if (copy != nullptr) append_compact(*copy, name);
      put(copy, ':');
      if (!walk(field.value(), depth, copy)) return false;
    }
    put(copy, '}');
    return true;
  }

  bool walk_array(ondemand::value& value, int depth, ByteBuffer* copy) {
    ondemand::array array;
    if (value.get_array().get(array)) return false;
    put(copy, '[');
    bool first = true;
    for (auto next : array) {
      ondemand::value element;
      if (!std::exchange(first, false)) put(copy, ',');
      if (next.get(element) || !walk(element, depth, copy)) return false;
    }
    put(copy, ']');
    return true;
  }

  static void put(ByteBuffer* copy, char c) {
    if (copy != nullptr) copy->push_back(c);
  }

  ondemand::parser parser_;
  ByteBuffer input_;
  bool has_escapes_ = false;
  ByteBuffer unescaped_;
  ByteBuffer compact_;
};

}  // namespace

std::unique_ptr<Scanner> make_scanner() { return std::make_unique<OnDemandScanner>(); }

}  // namespace weir::json
