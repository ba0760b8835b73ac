#include "connectors/formats/raw/charset.h"

#include <array>
#include <string>
#include <utility>

#include "base/text.h"
#include "base/utf8.h"

namespace weir::raw {
namespace {

constexpr char32_t kByteOrderMark = 0xFEFF;
constexpr char32_t kHighSurrogates = 0xD800;
constexpr char32_t kLowSurrogates = 0xDC00;
constexpr char32_t kSurrogateBits = 0x3FF;
constexpr char32_t kFirstSupplementary = 0x10000;

struct Character {
  char32_t code_point = 0;
  /// In bytes; 0 if the text is malformed.
  std::size_t length = 0;
};

char32_t byte_at(std::string_view text, std::size_t index) {
  return static_cast<unsigned char>(text[index]);
}

Character read_utf8(std::string_view text) {
  const std::size_t length = utf8_character_length(text);
  char32_t code_point = byte_at(text, 0) & (length == 1 ? 0x7F : 0x7F >> length);
  for (std::size_t i = 1; i < length; ++i) code_point = code_point << 6 | (byte_at(text, i) & 0x3F);
  return {code_point, length};
}

Character read_utf16(std::string_view text, Charset charset) {
  const std::size_t high = charset == Charset::kUtf16Le ? 1 : 0;
  const auto unit = [&](std::size_t at) -> char32_t {
    return byte_at(text, at + high) << 8 | byte_at(text, at + 1 - high);
  };
  if (text.size() < 2) return {};
  const char32_t first = unit(0);
  const char32_t block = first & ~kSurrogateBits;
  if (block == kLowSurrogates) return {};
  if (block != kHighSurrogates) return {first, 2};
  if (text.size() < 4 || (unit(2) & ~kSurrogateBits) != kLowSurrogates) return {};
  return {kFirstSupplementary + ((first & kSurrogateBits) << 10 | (unit(2) & kSurrogateBits)), 4};
}

/// `text` is not empty.
Character read_character(std::string_view text, Charset charset) {
  if (charset == Charset::kUtf8) return read_utf8(text);
  if (charset == Charset::kAscii && byte_at(text, 0) > 0x7F) return {};
  if (charset == Charset::kAscii || charset == Charset::kLatin1) return {byte_at(text, 0), 1};
  return read_utf16(text, charset);
}

void append_utf8(ByteBuffer& out, char32_t code_point) {
  constexpr std::array<char32_t, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= kFirstSupplementary);
  out.push_back(static_cast<char>(kLeads[more] | code_point >> (6 * more)));
  while (more-- > 0) out.push_back(static_cast<char>(0x80 | (code_point >> (6 * more) & 0x3F)));
}

void append_utf16(ByteBuffer& out, char32_t code_point, Charset charset) {
  if (code_point >= kFirstSupplementary) {
    append_utf16(out, kHighSurrogates | (code_point - kFirstSupplementary) >> 10, charset);
    code_point = kLowSurrogates | (code_point & kSurrogateBits);
  }
  const bool little = charset == Charset::kUtf16Le;
  out.push_back(static_cast<char>(little ? code_point : code_point >> 8));
  out.push_back(static_cast<char>(little ? code_point >> 8 : code_point));
}

/// Returns false if the character set lacks the character.
bool append_character(ByteBuffer& out, char32_t code_point, Charset charset) {
  if (charset == Charset::kUtf8) {
    append_utf8(out, code_point);
  } else if (charset == Charset::kAscii || charset == Charset::kLatin1) {
    if (code_point > (charset == Charset::kAscii ? 0x7F : 0xFF)) return false;
    out.push_back(static_cast<char>(code_point));
  } else {
    append_utf16(out, code_point, charset);
  }
  return true;
}

std::optional<std::size_t> transcode(ByteBuffer& out, std::string_view text, std::size_t position,
                                     Charset from, Charset to) {
  while (position < text.size()) {
    const Character character = read_character(text.substr(position), from);
    if (character.length == 0 || !append_character(out, character.code_point, to)) return position;
    position += character.length;
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Charset charset) {
  constexpr std::array kNames = {"UTF-8",  "US-ASCII", "ISO-8859-1",
                                 "UTF-16", "UTF-16BE", "UTF-16LE"};
  return kNames[std::to_underlying(charset)];
}

std::optional<Charset> find_charset(std::string_view name) {
  std::string bare = to_lower(trim(name));
  std::erase_if(bare, [](char c) { return c == '-' || c == '_'; });
  if (bare == "utf8") return Charset::kUtf8;
  if (bare == "usascii" || bare == "ascii") return Charset::kAscii;
  if (bare == "iso88591" || bare == "latin1") return Charset::kLatin1;
  if (bare == "utf16") return Charset::kUtf16;
  if (bare == "utf16be") return Charset::kUtf16Be;
  if (bare == "utf16le") return Charset::kUtf16Le;
  return std::nullopt;
}

std::optional<std::size_t> append_as_utf8(ByteBuffer& out, std::string_view text, Charset from) {
  if (from == Charset::kUtf8) {
    const std::optional<std::size_t> invalid = find_invalid_utf8(text);
    out.append(text.substr(0, invalid.value_or(text.size())));
    return invalid;
  }
  if (from == Charset::kUtf16) {
    if (text.starts_with("\xFE\xFF")) return transcode(out, text, 2, from, Charset::kUtf8);
    if (text.starts_with("\xFF\xFE")) {
      return transcode(out, text, 2, Charset::kUtf16Le, Charset::kUtf8);
    }
  }
  return transcode(out, text, 0, from, Charset::kUtf8);
}

std::optional<std::size_t> append_from_utf8(ByteBuffer& out, std::string_view text, Charset to) {
  if (to == Charset::kUtf8) {
    out.append(text);
    return std::nullopt;
  }
  if (to == Charset::kUtf16 && !text.empty()) append_utf16(out, kByteOrderMark, to);
  return transcode(out, text, 0, Charset::kUtf8, to);
}

}  // namespace weir::raw
