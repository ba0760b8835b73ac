#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace simdjson::internal {
class dom_parser_implementation;  // NOLINT(readability-identifier-naming)
}  // namespace simdjson::internal

namespace weir::json {

enum class LoneSurrogates : std::uint8_t { kRefuse, kReplace };

/// simdjson's vector code, which its library holds for each kind of processor (AVX-512, AVX2,
/// SSE4.2, NEON, none) and picks at run time.
///
/// This is the layer under simdjson's two front ends. Neither of those suits: DOM loses a number's
/// text, and On-Demand does not check what it skips and is slower than a plain walk of the index.
class Indexer {
 public:
  /// How far past the end of any input or output the functions may reach.
  static constexpr std::size_t kPadding = 64;

  Indexer();
  ~Indexer();

  /// Finds the tokens: punctuation, strings, and other runs of characters. Returns false if there
  /// is none, the text is not UTF-8, or a string is not closed or has a raw control character.
  bool index(std::string_view text);

  /// Where each token of the last text starts, followed twice by the size of the text.
  const std::uint32_t* token_starts() const;

  /// Writes the value of the string whose `content` follows an opening quote of the last text.
  /// Returns the end of what it wrote, or null for a bad escape.
  char* unescape(const char* content, char* out, LoneSurrogates lone_surrogates) const;

 private:
  std::unique_ptr<simdjson::internal::dom_parser_implementation> kernel_;
};

}  // namespace weir::json
