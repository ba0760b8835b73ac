#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// AES-256-GCM under the SHA-256 of a key. Sealed bytes are a random 12-byte nonce, the cipher
/// text, and a 16-byte tag.
namespace weir {

inline constexpr std::size_t kShortestKey = 32;

/// 256 random bits, in hex.
std::string make_key();

std::string seal(std::string_view plain, std::string_view key);
/// None if the key is another, or the bytes have changed.
std::optional<std::string> unseal(std::string_view sealed, std::string_view key);

}  // namespace weir
