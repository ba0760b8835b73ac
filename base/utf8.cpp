#include "base/utf8.h"

#include <cstdint>
#include <cstring>

#include "base/text.h"

namespace weir {
namespace {

bool starts_with_ascii_word(std::string_view text) {
  constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;
  std::uint64_t word = kHighBits;
  if (text.size() >= sizeof word) std::memcpy(&word, text.data(), sizeof word);
  return (word & kHighBits) == 0;
}

}  // namespace

std::optional<std::size_t> find_invalid_utf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length =
        starts_with_ascii_word(rest) ? sizeof(std::uint64_t) : utf8_character_length(rest);
    if (length == 0) return text.size() - rest.size();
    rest.remove_prefix(length);
  }
  return std::nullopt;
}

}  // namespace weir
