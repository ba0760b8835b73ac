#include "connectors/kafka/client/topic_pattern.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <utility>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::kafka {
namespace {

/// Ample for a name of 249 characters, and over in some milliseconds.
constexpr std::uint32_t kMaxSteps = 1'000'000;
constexpr std::uint32_t kMaxHeapKibibytes = 8 << 10;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// Whether it has a class inside a class, or `&&`, which PCRE2 reads as Java does only on request.
bool combines_classes(std::string_view regex) {
  bool is_in_class = false;
  for (std::size_t i = 0; i < regex.size(); ++i) {
    if (is_in_class && (regex[i] == '[' || regex.substr(i).starts_with("&&"))) return true;
    if (regex[i] == '[' || regex[i] == ']') is_in_class = regex[i] == '[';
    if (regex[i] == '\\') ++i;
  }
  return false;
}

/// Respells those of Java's named classes that suit a topic's name and that PCRE2 lacks.
std::string respell(std::string regex) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  for (const auto& [java, ours] :
       {Spellings("{Digit}", "{Nd}"), Spellings("{Alnum}", "{Xan}"), Spellings("{Punct}", "{P}")}) {
    for (std::size_t at = 0; (at = regex.find(java, at)) != std::string::npos;) {
      regex.replace(at, java.size(), ours);
    }
  }
  return regex;
}

}  // namespace

bool is_topic_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= kLongestTopicName && name != "." && name != ".." &&
         std::ranges::all_of(name, is_legal);
}

struct TopicPattern::Code {
  Owned<pcre2_code> compiled;
};

TopicPattern::TopicPattern(std::string regex) : text_(std::move(regex)) {
  const std::string pattern = respell(text_);
  int error = 0;
  PCRE2_SIZE place = 0;
  Owned<pcre2_code> compiled(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.c_str()), pattern.size(),
                    PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NEVER_UTF |
                        (combines_classes(pattern) ? PCRE2_ALT_EXTENDED_CLASS : 0),
                    &error, &place, nullptr),
      pcre2_code_free);
  if (!compiled) {
    throw UsageError(fmt::format("{}, after {}", describe(error), quote(pattern.substr(0, place))));
  }
  code_ = std::make_shared<const Code>(std::move(compiled));
}

bool TopicPattern::matches(std::string_view whole_name) const {
  const Owned<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const Owned<pcre2_match_context> limits(pcre2_match_context_create(nullptr),
                                          pcre2_match_context_free);
  if (!match || !limits) throw std::bad_alloc();
  pcre2_set_match_limit(limits.get(), kMaxSteps);
  pcre2_set_heap_limit(limits.get(), kMaxHeapKibibytes);
  const int result =
      pcre2_match(code_->compiled.get(),
                  reinterpret_cast<PCRE2_SPTR>(whole_name.empty() ? "" : whole_name.data()),
                  whole_name.size(), 0, 0, match.get(), limits.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    throw PermanentError(fmt::format("cannot tell whether the 'topic-pattern' {} matches {}: {}",
                                     quote(text_), quote(whole_name), describe(result)));
  }
  return result >= 0;
}

}  // namespace weir::kafka
