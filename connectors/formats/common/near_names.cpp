#include "connectors/formats/common/near_names.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace weir {
namespace {

/// Shorter words are too often one letter apart: `date` and `data`, `lat` and `lot`.
constexpr std::size_t kShortestWithMistake = 5;
constexpr std::size_t kMostUnknownNames = 4096;
constexpr std::size_t kLongestUnknownName = 256;

/// Takes a character off the front of `text`; or one byte, if it is malformed.
char32_t take_character(std::string_view& text) {
  const std::size_t length = std::max<std::size_t>(1, utf8_character_length(text));
  char32_t code = static_cast<unsigned char>(text[0]) & (length == 1 ? 0xFFU : 0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) code = code << 6 | (byte & 0x3F);
  text.remove_prefix(length);
  return code;
}

/// For the Latin, Greek and Cyrillic alphabets.
char32_t lower_case(char32_t code) {
  const bool is_capital = (code >= U'A' && code <= U'Z') || (code >= U'À' && code <= U'Þ') ||
                          (code >= U'Α' && code <= U'Ω') || (code >= U'А' && code <= U'Я');
  return is_capital ? code + 0x20 : code;
}

/// What parts words, what cannot be seen, and accents that are stored apart from their letters.
bool is_mark(char32_t code) {
  return std::u32string_view(U"_-. \t\u00A0\u200B\uFEFF").contains(code) ||
         (code >= 0x300 && code <= 0x36F);
}

}  // namespace

FoldedName::FoldedName(std::string_view name) {
  while (!name.empty()) {
    const char32_t code = take_character(name);
    if (!is_mark(code)) letters_ += lower_case(code);
  }
}

bool FoldedName::is_near(const FoldedName& other) const {
  std::u32string_view left = letters_;
  std::u32string_view right = other.letters_;
  if (std::max(left.size(), right.size()) < kShortestWithMistake) return left == right;
  while (!left.empty() && right.starts_with(left.front())) {
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  while (!left.empty() && right.ends_with(left.back())) {
    left.remove_suffix(1);
    right.remove_suffix(1);
  }
  const bool is_swap =
      left.size() == 2 && right.size() == 2 && left[0] == right[1] && left[1] == right[0];
  const auto has_digit = [](std::u32string_view text) {
    return text.find_first_of(U"0123456789") != std::u32string_view::npos;
  };
  return (is_swap || (left.size() <= 1 && right.size() <= 1)) && !has_digit(left) &&
         !has_digit(right);
}

NearNameWatch::NearNameWatch(std::span<const Field> declared, std::string parent)
    : parent_(std::move(parent)), watched_(declared.size()) {
  declared_.reserve(declared.size());
  for (const Field& field : declared) declared_.push_back({field.name, FoldedName(field.name)});
}

void NearNameWatch::saw_declared(std::size_t field) {
  if (std::exchange(declared_[field].is_watched, false)) --watched_;
}

void NearNameWatch::saw_unknown(std::string_view name) {
  if (!is_watching() || name.size() > kLongestUnknownName || unknown_.size() == kMostUnknownNames ||
      unknown_.contains(name)) {
    return;
  }
  unknown_.emplace(name);
  const FoldedName folded(name);
  for (Declared& field : declared_) {
    if (!field.is_watched) continue;
    if (field.near_name.empty() ? field.folded.is_near(folded) : field.folded == folded) {
      field.near_name = name;
      has_news_ = true;
    }
  }
}

void NearNameWatch::warn() {
  if (!std::exchange(has_news_, false)) return;
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    const Declared& field = declared_[i];
    if (!field.is_watched || field.near_name.empty()) continue;
    saw_declared(i);
    log::warn("Column " + quote(parent_.empty() ? field.name : parent_ + "." + field.name) +
              " has been absent from every row so far, but the data has a field " +
              quote(field.near_name) + ". Names must match exactly, letter case included");
  }
}

}  // namespace weir
