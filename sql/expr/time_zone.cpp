#include "sql/expr/time_zone.h"

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <stdexcept>

#include "base/text.h"
#include "runtime/data/temporal.h"
#include "sql/expr/calendar.h"

namespace weir::sql {
namespace {

/// "+8", "+08:00" or "-0530", in seconds.
std::optional<std::int64_t> parse_offset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  std::string digits(text.substr(1));
  if (digits.size() > 3 && digits[digits.size() - 3] == ':') digits.erase(digits.size() - 3, 1);
  if (digits.size() > 4 || digits.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  std::optional<std::int64_t> clock = parse_integer(digits);
  if (clock && digits.size() <= 2) *clock *= 100;
  if (!clock || *clock > 1800 || *clock % 100 >= 60) return std::nullopt;
  return (text[0] == '-' ? -60 : 60) * ((*clock / 100 * 60) + (*clock % 100));
}

/// libstdc++ expands a zone's rules on demand, under a lock of its own that TSan cannot see.
std::chrono::sys_info period_at(const std::chrono::time_zone& rules, std::int64_t second) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return rules.get_info(std::chrono::sys_seconds(std::chrono::seconds(second)));
}

}  // namespace

std::optional<TimeZone> TimeZone::find(std::string_view name) {
  TimeZone zone;
  zone.name_ = name;
  if (name == "UTC" || name == "GMT" || name == "Z") return zone;
  const bool has_prefix = name.starts_with("UTC") || name.starts_with("GMT");
  if (const std::optional<std::int64_t> offset = parse_offset(name.substr(has_prefix ? 3 : 0))) {
    zone.offset_ = *offset;
    return zone;
  }
  try {
    zone.rules_ = std::chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return zone;
}

TimeZone TimeZone::system() {
  if (const char* variable = std::getenv("TZ"); variable != nullptr) {
    const std::string_view name = variable;
    if (std::optional<TimeZone> zone = find(name.substr(name.starts_with(':') ? 1 : 0))) {
      return *zone;
    }
  }
  // Reading the link spares most jobs the time and memory of loading every zone's rules.
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/etc/localtime", ignored).string();
  if (path.ends_with("/UTC")) return {};
  try {
    return find(std::chrono::current_zone()->name()).value_or(TimeZone());
  } catch (const std::runtime_error&) {
    return {};
  }
}

std::int64_t TimeZone::offset_seconds_at(Int128 instant) {
  if (rules_ == nullptr) return offset_;
  const std::int64_t second = floor_divide(instant, kNanosPerSecond);
  if (second < begin_ || second >= end_) {
    const std::chrono::sys_info period = period_at(*rules_, second);
    offset_ = period.offset.count();
    begin_ = period.begin.time_since_epoch().count();
    end_ = period.end.time_since_epoch().count();
  }
  return offset_;
}

Int128 TimeZone::to_local(Int128 instant) {
  return instant + (Int128{offset_seconds_at(instant)} * kNanosPerSecond);
}

Int128 TimeZone::to_instant(Int128 local) {
  // No zone changes its offset twice within two days.
  const std::int64_t before = offset_seconds_at(local - kNanosPerDay);
  const Int128 early = local - (Int128{before} * kNanosPerSecond);
  const std::int64_t after = offset_seconds_at(early);
  if (after == before) return early;
  const Int128 late = local - (Int128{after} * kNanosPerSecond);
  return offset_seconds_at(late) == after ? late : early;
}

Int128 TimeZone::to_later_instant(Int128 local) {
  const std::int64_t after = offset_seconds_at(local + kNanosPerDay);
  const Int128 late = local - (Int128{after} * kNanosPerSecond);
  return offset_seconds_at(late) == after ? late : to_instant(local);
}

}  // namespace weir::sql
