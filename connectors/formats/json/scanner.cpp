#include "connectors/formats/json/scanner.h"

#include <bit>
#include <cstdint>
#include <cstring>

#include "connectors/formats/json/indexer.h"
#include "connectors/formats/json/nested_reader.h"
#include "connectors/formats/json/token_reader.h"

namespace weir::json {
namespace {

using Kind = Token::Kind;

constexpr std::size_t kPadding = Indexer::kPadding;
static_assert(kPadding >= NamePattern::kHeadBytes);

/// The value of up to eight digits, or -1 if there is anything else among them. It reads eight
/// bytes, and no branch depends on the count.
inline std::int64_t read_eight_digits(const char* text, std::size_t count) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  if constexpr (std::endian::native == std::endian::big) word = std::byteswap(word);
  word = (word ^ 0x3030'3030'3030'3030) << (64 - 8 * count);
  if ((((word + 0x7676'7676'7676'7676) | word) & 0x8080'8080'8080'8080) != 0) return -1;
  word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
  word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
  return static_cast<std::int64_t>((word * 10'000 + (word >> 32)) & 0xFFFF'FFFF);
}

/// The value of the usual kind of integer, with 1 to 16 digits and nothing else; otherwise -1.
[[gnu::always_inline]] inline std::int64_t read_plain_integer(std::string_view token) {
  const std::size_t size = token.size();
  if (size == 0 || size > 16 || (token.front() == '0' && size > 1)) return -1;
  if (size <= 8) return read_eight_digits(token.data(), size);
  const std::int64_t high = read_eight_digits(token.data(), size - 8);
  const std::int64_t low = read_eight_digits(token.data() + size - 8, 8);
  return high < 0 || low < 0 ? -1 : high * 100'000'000 + low;
}

/// Joins the messages of a run into one text, since simdjson costs much less for one long document
/// than for many short ones. If each value starts exactly where its message does, and only the
/// joining comma follows it, then no message has leant on its neighbours.
///
/// Each private function returns false on a syntax error. `depth` is the number of containers
/// around the value at the cursor.
class IndexScanner final : public Scanner {
 public:
  bool scan(std::span<const Message> run, RowBuilder& rows) override {
    join(run);
    if (!tokens_.index(input_.view())) return false;
    Cursor cursor(input_.data(), tokens_.token_starts());
    const char* start = input_.data();
    for (const Message& message : run) {
      if (cursor.position() != start || !cursor.take(',')) return false;
      rows.begin_message(message.index);
      if (!read_message(cursor, rows)) return false;
      rows.finish_message();
      start += 1 + message.text.size();
    }
    return cursor.position() == start;
  }

 private:
  void join(std::span<const Message> run) {
    input_.clear();
    for (const Message& message : run) {
      input_.push_back(',');
      input_.append(message.text);
    }
    std::memset(input_.spare(kPadding), 0, kPadding);
  }

  bool read_message(Cursor& cursor, RowBuilder& rows) {
    if (!cursor.take('[')) return read_row(cursor, 0, rows);
    if (cursor.take(']')) return true;
    const std::size_t memory_before = rows.memory();
    do {
      if (rows.is_spoilt()) {
        if (!tokens_.walk(cursor, 1, nullptr)) return false;
      } else {
        if (!read_row(cursor, 1, rows)) return false;
        rows.check_growth(memory_before);
      }
    } while (cursor.take(','));
    return cursor.take(']');
  }

  bool read_row(Cursor& shared_cursor, int depth, RowBuilder& rows) {
    // A copy whose address goes to no other function can stay in registers.
    Cursor cursor = shared_cursor;
    if (!cursor.take('{')) return read_stray_value(shared_cursor, depth, rows);
    rows.begin_row();
    if (cursor.peek() != '}') {
      do {
        RowBuilder::Slot* slot = nullptr;
        if (!read_name(cursor, rows, slot)) return false;
        if (!read_plain_value(cursor, slot, rows)) {
          shared_cursor = cursor;
          if (!read_any_value(shared_cursor, depth + 1, slot, rows)) return false;
          cursor = shared_cursor;
        }
      } while (cursor.take(','));
    }
    if (!cursor.take('}')) return false;
    rows.finish_row();
    shared_cursor = cursor;
    return true;
  }

  bool read_stray_value(Cursor& cursor, int depth, RowBuilder& rows) {
    Token token;
    if (!tokens_.read_token(cursor, depth, token)) return false;
    rows.spoil_message("expected a JSON object, but found " + excerpt(token));
    return true;
  }

  /// Reads up to a field's value, and sets `wanted` if that value is needed.
  [[gnu::always_inline]] bool read_name(Cursor& cursor, RowBuilder& rows,
                                        RowBuilder::Slot*& wanted) {
    if (cursor.peek() != '"') return false;
    RowBuilder::Slot* slot = rows.predicted_slot();
    if (slot == nullptr || !slot->name.matches(cursor.position() + 1)) [[unlikely]] {
      Token name;
      if (!tokens_.unescape(cursor.string_content(), name)) return false;
      slot = name.kind == Kind::kString ? rows.find_slot(name.text) : nullptr;
    }
    if (slot != nullptr && rows.begin_field(*slot)) wanted = slot;
    cursor.skip();
    return cursor.take(':');
  }

  /// The quick way for a string without escapes and for a plain integer. For any other value it
  /// returns false, which is no error, and leaves the cursor where it was.
  [[gnu::always_inline]] bool read_plain_value(Cursor& cursor, RowBuilder::Slot* slot,
                                               RowBuilder& rows) const {
    if (cursor.peek() == '"') {
      if (tokens_.is_escaped(cursor.token())) return false;
      if (slot != nullptr) rows.set_string(*slot, cursor.string_content());
    } else {
      if (slot != nullptr && !slot->takes_integers) return false;
      const std::int64_t value = read_plain_integer(cursor.token());
      if (value < 0 || (slot != nullptr && !rows.try_set_integer(*slot, value))) return false;
    }
    cursor.skip();
    return true;
  }

  bool read_any_value(Cursor& cursor, int depth, RowBuilder::Slot* slot, RowBuilder& rows) {
    if (slot == nullptr) return tokens_.walk(cursor, depth, nullptr);
    if (opens(cursor, slot->field.type)) {
      return nested_.read(cursor, depth, *slot, rows);
    }
    Token token;
    if (!tokens_.read_token(cursor, depth, token)) return false;
    rows.set(*slot, token);
    return true;
  }

  ByteBuffer input_;
  TokenReader tokens_;
  NestedReader nested_{tokens_};
};

}  // namespace

std::unique_ptr<Scanner> make_scanner() { return std::make_unique<IndexScanner>(); }

}  // namespace weir::json
