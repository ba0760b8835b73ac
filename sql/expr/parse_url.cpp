#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "runtime/data/number_text.h"
#include "sql/expr/call.h"

namespace weir::sql {
namespace {

using std::optional;
using std::string_view;
constexpr auto kNotFound = string_view::npos;

/// The parts of a URL as java.net.URL sees them: nothing is decoded or normalised.
struct Url {
  string_view protocol;
  optional<string_view> authority;
  optional<string_view> user_info;
  string_view host;
  string_view path;
  optional<string_view> query;
  /// The path and the query.
  string_view file;
  optional<string_view> fragment;
};

/// Removes and returns what follows the first `mark`.
optional<string_view> cut_after(string_view& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == kNotFound) return std::nullopt;
  const string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

bool read_authority(string_view text, Url& url) {
  url.authority = text;
  if (const optional<string_view> after_user = cut_after(text, '@')) {
    if (after_user->contains('@')) return true;
    url.user_info = text;
    text = *after_user;
  }
  const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  url.host = text.substr(0, colon);
  const string_view port = colon == kNotFound ? "" : text.substr(colon + 1);
  return (port.empty() || parse_integer_in(port, IntegerRange::of<std::int32_t>())) &&
         url.host.starts_with('[') == url.host.ends_with(']') && !url.host.contains(' ');
}

optional<Url> parse_url(string_view text) {
  static constexpr auto kProtocols =
      std::to_array<string_view>({"http", "https", "ftp", "file", "mailto", "jar"});
  string_view scheme = trim(text);
  const optional<string_view> after_scheme = cut_after(scheme, ':');
  const auto* protocol = std::ranges::find_if(
      kProtocols, [&](string_view known) { return equals_ignore_case(known, scheme); });
  if (!after_scheme || protocol == kProtocols.end()) return std::nullopt;
  text = *after_scheme;
  Url url{.protocol = *protocol, .fragment = cut_after(text, '#')};
  if (text.starts_with("//")) {
    const std::size_t end = std::min(text.find_first_of("/?", 2), text.size());
    if (!read_authority(text.substr(2, end - 2), url)) return std::nullopt;
    text.remove_prefix(end);
  }
  url.file = text;
  url.query = cut_after(text, '?');
  url.path = text;
  return url;
}

optional<string_view> part_of(const Url& url, string_view part) {
  if (part == "HOST") return url.host;
  if (part == "PATH") return url.path;
  if (part == "QUERY") return url.query;
  if (part == "REF") return url.fragment;
  if (part == "PROTOCOL") return url.protocol;
  if (part == "FILE") return url.file;
  if (part == "AUTHORITY") return url.authority;
  return part == "USERINFO" ? url.user_info : std::nullopt;
}

optional<string_view> parameter_of(optional<string_view> query, string_view key) {
  while (query) {
    string_view pair = *query;
    query = cut_after(pair, '&');
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) {
      return pair.substr(key.size() + 1);
    }
  }
  return std::nullopt;
}

ExprPtr bind_parse_url(Call& call) {
  if (call.size() == 2) {
    return call.result(DataType::string(), per_row([](string_view text, string_view part) {
                         const optional<Url> url = parse_url(text);
                         return url ? part_of(*url, part) : std::nullopt;
                       }));
  }
  return call.result(DataType::string(),
                     per_row([](string_view text, string_view part, string_view key) {
                       const optional<Url> url = parse_url(text);
                       return url && part == "QUERY" ? parameter_of(url->query, key) : std::nullopt;
                     }));
}

constexpr auto kFunctions =
    std::to_array<Function>({{"PARSE_URL", "STRING, STRING, STRING?", bind_parse_url}});

}  // namespace

std::span<const Function> url_functions() { return kFunctions; }

}  // namespace weir::sql
