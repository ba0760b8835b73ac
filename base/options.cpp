#include "base/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace weir {
namespace {

struct Unit {
  std::string_view names;  ///< Separated by commas.
  double size;
};

constexpr std::array kTimeUnits = {
    Unit{"ns,nano,nanos,nanosecond,nanoseconds", 1e-6},
    Unit{"µs,us,micro,micros,microsecond,microseconds", 1e-3},
    Unit{"ms,milli,millis,millisecond,milliseconds", 1},
    Unit{"s,sec,secs,second,seconds", 1e3},
    Unit{"m,min,mins,minute,minutes", 60e3},
    Unit{"h,hour,hours", 3600e3},
    Unit{"d,day,days", 86400e3},
};

constexpr std::array kSizeUnits = {
    Unit{"b,bytes", 1},
    Unit{"k,kb,kib,kibibytes", 0x1p10},
    Unit{"m,mb,mib,mebibytes", 0x1p20},
    Unit{"g,gb,gib,gibibytes", 0x1p30},
    Unit{"t,tb,tib,tebibytes", 0x1p40},
};

/// Takes a number with no sign and no exponent off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  if (text.empty() || text[0] < '0' || text[0] > '9') return std::nullopt;
  double number = 0;
  const char* begin = std::to_address(text.begin());
  const auto [stop, error] =
      std::from_chars(begin, std::to_address(text.end()), number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(stop - begin));
  return number;
}

/// A number and an optional unit, counted in units of size 1.
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  const std::optional<double> number = take_number(text);
  if (!number) return std::nullopt;
  // Web pages keep a number and its unit together with a no-break space.
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    if (text.starts_with(space)) text.remove_prefix(space.size());
  }
  const std::string name = to_lower(trim(text));
  if (name.empty()) return number;
  for (const Unit& unit : units) {
    if (std::ranges::contains(split_list(unit.names, ','), name)) return *number * unit.size;
  }
  return std::nullopt;
}

/// Milliseconds in an ISO 8601 duration of days and less, such as "P1DT2H30M".
std::optional<double> parse_iso_duration(std::string_view text) {
  const std::string upper = to_upper(text);
  std::string_view rest = upper;
  if (!rest.starts_with('P')) return std::nullopt;
  rest.remove_prefix(1);
  std::optional<double> total;
  const auto take_part = [&](char letter, double millis) {
    std::string_view after = rest;
    const std::optional<double> number = take_number(after);
    if (!number || !after.starts_with(letter)) return;
    total = total.value_or(0) + (*number * millis);
    rest = after.substr(1);
  };
  take_part('D', 86400e3);
  if (rest.starts_with('T')) {
    rest.remove_prefix(1);
    take_part('H', 3600e3);
    take_part('M', 60e3);
    take_part('S', 1e3);
  }
  return rest.empty() ? total : std::nullopt;
}

}  // namespace

bool is_secret_key(std::string_view key) {
  // The last three cover whole families, so that a misspelt key still hides its value.
  static constexpr std::array<std::string_view, 16> kMarks = {
      "password",   "secret",  "token",        "jaas",      "credential", "apikey",
      "api-key",    "key.pem", "keystore.key", "user-info", "user.info",  "userinfo",
      "passphrase", "sasl.",   "ssl.key",      "basic-auth"};
  const std::string lower = to_lower(key);
  if (lower.ends_with("sasl.mechanism")) return false;
  // Flink's way to give a format's client several properties in one value.
  if (lower.ends_with("confluent.properties")) return true;
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return lower.contains(mark); });
}

void reject_unknown_option(const std::string& key, std::span<const std::string> known) {
  throw OptionError(key, "unknown option " + quote(key) + did_you_mean(key, known));
}

std::optional<std::string> OptionReader::text(std::string_view key) const {
  const auto found = options_->find(full_key(key));
  if (found == options_->end()) return std::nullopt;
  return found->second;
}

std::string OptionReader::required(std::string_view key) const {
  std::optional<std::string> value = text(key);
  if (!value) fail(key, "is required");
  if (trim(*value).empty()) fail(key, "must not be empty");
  return std::move(*value);
}

std::optional<bool> OptionReader::boolean(std::string_view key) const {
  return choice<bool>(key, {{"true", true}, {"false", false}});
}

std::optional<std::int64_t> OptionReader::integer(std::string_view key, std::int64_t min,
                                                  std::int64_t max) const {
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  const std::optional<std::int64_t> number = parse_integer(trim(*value));
  if (!number || *number < min || *number > max) {
    fail_expecting(key, fmt::format("a whole number from {} to {}", min, max));
  }
  return number;
}

std::optional<double> OptionReader::real(std::string_view key, double min, double max) const {
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  std::string_view rest = trim(*value);
  const std::optional<double> number = take_number(rest);
  if (!number || !rest.empty() || *number < min || *number > max) {
    fail_expecting(key, fmt::format("a number from {} to {}", min, max));
  }
  return number;
}

std::optional<Duration> OptionReader::duration(std::string_view key) const {
  constexpr double kTenYears = 3653 * 86400e3;
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  std::optional<double> millis = parse_quantity(trim(*value), kTimeUnits);
  if (!millis) millis = parse_iso_duration(trim(*value));
  if (!millis || *millis > kTenYears) {
    fail_expecting(key, "a duration such as '500 ms', '10s' or '1 min', of at most ten years");
  }
  // Zero often means "off", so a tiny duration must not round down to it.
  return Duration(*millis > 0 ? std::max(1LL, std::llround(*millis)) : 0);
}

std::optional<std::int64_t> OptionReader::bytes(std::string_view key) const {
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  const std::optional<double> size = parse_quantity(trim(*value), kSizeUnits);
  if (!size || *size > 0x1p60) fail_expecting(key, "a size such as '512kb' or '64mb'");
  return std::llround(*size);
}

void OptionReader::fail(std::string_view key, std::string_view complaint) const {
  throw OptionError(full_key(key), fmt::format("option {} {}", quote(full_key(key)), complaint));
}

std::size_t OptionReader::choice_index(std::string_view key,
                                       std::span<const std::string> names) const {
  const std::string value = text(key).value_or("");
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (equals_ignore_case(names[i], trim(value))) return i;
  }
  fail(key, fmt::format("must be one of '{}', not {}{}", fmt::join(names, "', '"), quote(value),
                        did_you_mean(value, names)));
}

void OptionReader::fail_expecting(std::string_view key, std::string_view expected) const {
  fail(key, fmt::format("must be {}, not {}", expected, quote(text(key).value_or(""))));
}

}  // namespace weir
