#include "sql/expr/regex.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <string>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include "base/text.h"
#include "sql/expr/kernel.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

constexpr std::uint32_t kMaxGroups = 255;
/// These stop a pattern that backtracks without end within a fraction of a second.
constexpr std::uint32_t kMaxSteps = 10'000'000;
constexpr std::uint32_t kMaxHeapKibibytes = 64 << 10;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Translation {
  std::string pattern;
  /// It has a class inside a class, or `&&`, which PCRE2 reads as Java does only on request.
  bool combines_classes = false;
};

/// Rewrites the escapes that Java and PCRE2 spell differently.
Translation translate(std::string_view java) {
  static constexpr auto kPosixClasses = std::to_array<std::string_view>(
      {"Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
       "Cntrl", "XDigit", "Space"});
  Translation result;
  int class_depth = 0;
  while (!java.empty()) {
    std::size_t length = java[0] == '\\' ? 2 : 1;
    std::string replacement;
    if (java.starts_with("\\Q")) {
      length = std::min(java.find("\\E"), java.size()) + 2;
    } else if (java.starts_with("\\u") && java.size() >= 6) {
      length = 6;
      replacement = fmt::format("\\x{{{}}}", java.substr(2, 4));
    } else if ((java.starts_with("\\p{") || java.starts_with("\\P{")) && java.contains('}')) {
      length = java.find('}') + 1;
      const std::string_view name = java.substr(3, length - 4);
      if (std::ranges::contains(kPosixClasses, name)) {
        replacement = fmt::format("[:{}{}:]", java[1] == 'P' ? "^" : "", to_lower(name));
        if (class_depth == 0) replacement = "[" + replacement + "]";
      } else if (name.starts_with("Is")) {
        replacement = fmt::format("\\{}{{{}}}", java[1], name.substr(2));
      }
    } else if (java[0] == '[') {
      result.combines_classes |= class_depth++ > 0;
      // A bracket that comes first in a class is a member of it.
      if (java.starts_with("[]")) length = 2;
      if (java.starts_with("[^]")) length = 3;
    } else if (class_depth > 0) {
      result.combines_classes |= java.starts_with("&&");
      class_depth -= java[0] == ']' ? 1 : 0;
    }
    result.pattern += replacement.empty() ? java.substr(0, length) : replacement;
    java.remove_prefix(std::min(length, java.size()));
  }
  return result;
}

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// What a thread needs for matching. Its fibers can share it, as no match is ever suspended.
struct Workspace {
  Workspace() {
    if (!groups || !limits) throw std::bad_alloc();
    pcre2_set_match_limit(limits.get(), kMaxSteps);
    pcre2_set_heap_limit(limits.get(), kMaxHeapKibibytes);
  }

  Owned<pcre2_match_data> groups{pcre2_match_data_create(kMaxGroups + 1, nullptr),
                                 pcre2_match_data_free};
  Owned<pcre2_match_context> limits{pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

}  // namespace

struct Regex::Code {
  Owned<pcre2_code> compiled;
  std::size_t groups;
};

Regex::Regex(std::string_view pattern) {
  const Translation translation = translate(pattern);
  const Owned<pcre2_compile_context> context(pcre2_compile_context_create(nullptr),
                                             pcre2_compile_context_free);
  if (!context) throw std::bad_alloc();
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
  int error = 0;
  PCRE2_SIZE place = 0;
  Owned<pcre2_code> compiled(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translation.pattern.c_str()),
                    translation.pattern.size(),
                    PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                        (translation.combines_classes ? PCRE2_ALT_EXTENDED_CLASS : 0),
                    &error, &place, context.get()),
      pcre2_code_free);
  if (!compiled) throw ValueError("the regular expression is not valid: " + describe(error));
  std::uint32_t groups = 0;
  pcre2_pattern_info(compiled.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  if (groups > kMaxGroups) {
    throw ValueError(
        fmt::format("the regular expression has more than the limit of {} groups", kMaxGroups));
  }
  // Where this fails, matching is interpreted.
  pcre2_jit_compile(compiled.get(), PCRE2_JIT_COMPLETE);
  code_ = std::make_shared<const Code>(std::move(compiled), groups);
}

std::optional<Regex::Match> Regex::find(std::string_view text, std::size_t from,
                                        std::size_t group) const {
  thread_local const Workspace workspace;
  const auto run = [&](std::uint32_t options) {
    return pcre2_match(code_->compiled.get(),
                       reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()), text.size(),
                       from, options, workspace.groups.get(), workspace.limits.get());
  };
  int groups = run(0);
  if (groups == PCRE2_ERROR_JIT_STACKLIMIT) groups = run(PCRE2_NO_JIT);
  if (groups == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (groups < 0) throw ValueError("the regular expression gave up: " + describe(groups));
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(workspace.groups.get());
  Match match{.begin = ends[0], .end = ends[1]};
  if (group < static_cast<std::size_t>(groups) && ends[2 * group] != PCRE2_UNSET) {
    match.group = text.substr(ends[2 * group], ends[(2 * group) + 1] - ends[2 * group]);
  }
  return match;
}

std::optional<Regex::Match> Regex::find_next(std::string_view text, const Match& previous,
                                             std::size_t group) const {
  if (previous.begin < previous.end) return find(text, previous.end, group);
  if (previous.end == text.size()) return std::nullopt;
  return find(text, previous.end + first_characters(text.substr(previous.end), 1).size(), group);
}

std::size_t Regex::group_count() const { return code_->groups; }

}  // namespace weir::sql
