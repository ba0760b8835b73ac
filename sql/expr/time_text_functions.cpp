#include <array>
#include <cmath>
#include <optional>

#include "base/time.h"
#include "sql/expr/calendar.h"
#include "sql/expr/call.h"
#include "sql/expr/cast.h"
#include "sql/expr/prepared.h"
#include "sql/expr/time_pattern.h"
#include "sql/expr/type_rules.h"

// Between points in time on one side, and text or epoch numbers on the other. Text that cannot be
// read gives NULL.

namespace weir::sql {
namespace {

using std::int64_t;
using std::optional;
using std::string_view;
using ModernPattern = Prepared<TimePattern, PatternDialect::kModern>;
using LegacyPattern = Prepared<TimePattern, PatternDialect::kLegacy>;

constexpr string_view kDefaultPattern = "yyyy-MM-dd HH:mm:ss";
constexpr DataType kMillisTimestamp{.id = TypeId::kTimestamp, .precision = 3};
constexpr DataType kMillisInstant{.id = TypeId::kTimestampLtz, .precision = 3};

struct NamedZone {
  explicit NamedZone(string_view name) {
    const optional<TimeZone> found = TimeZone::find(name);
    if (!found) throw ValueError("the time zone is not one such as 'UTC' or 'Europe/Paris'");
    zone = *found;
  }

  TimeZone zone;
};

/// A zone that an argument names, as a copy of the kernel's own.
class ZoneArgument {
 public:
  explicit ZoneArgument(const Expr& argument) : prepared_(argument) {}

  TimeZone& operator()(string_view name) {
    if (name != zone_.name()) zone_ = prepared_(name).zone;
    return zone_;
  }

 private:
  Prepared<NamedZone> prepared_;
  TimeZone zone_;
};

optional<Int128> in_calendar(Int128 nanos) {
  return timestamp_in_range(nanos) ? optional(nanos) : std::nullopt;
}

ExprPtr bind_date_format(Call& call) {
  if (call.type(0).is_text()) call.args[0] = call.apply("TO_TIMESTAMP", {call.args[0]});
  if (call.type(0).id == TypeId::kDate || call.type(0).id == TypeId::kNull)
    call.coerce(0, kMillisTimestamp);
  if (!call.type(0).is_timestamp()) call.fail_types("it takes a timestamp and a pattern");
  const bool is_instant = call.type(0).id == TypeId::kTimestampLtz;
  call.uses_time_zone = is_instant;
  return call.result(
      DataType::string(), per_row([pattern = ModernPattern(*call.args[1]),
                                   zone = is_instant ? call.session.zone : TimeZone()](
                                      ByteBuffer& out, Int128 nanos, string_view format) mutable {
        pattern(format).write(out, zone.to_local(nanos), zone.offset_seconds_at(nanos));
      }));
}

ExprPtr bind_from_unixtime(Call& call) {
  call.coerce(0, kBigIntType);
  call.default_to(1, text_literal(kDefaultPattern));
  call.uses_time_zone = true;
  return call.result(DataType::string(),
                     per_row([pattern = LegacyPattern(*call.args[1]), zone = call.session.zone](
                                 ByteBuffer& out, int64_t seconds, string_view format) mutable {
                       const Int128 nanos = checked_timestamp(Int128{seconds} * kNanosPerSecond);
                       pattern(format).write(out, zone.to_local(nanos),
                                             zone.offset_seconds_at(nanos));
                     }));
}

ExprPtr bind_unix_timestamp(Call& call) {
  if (call.size() == 0) {
    return call.volatile_result(kBigIntType, per_row([] { return epoch_millis_now() / 1000; }));
  }
  call.default_to(1, text_literal(kDefaultPattern));
  call.uses_time_zone = true;
  return call.result(
      kBigIntType, per_row([pattern = LegacyPattern(*call.args[1]), zone = call.session.zone](
                               string_view text, string_view format) mutable -> optional<int64_t> {
        const optional<ParsedTimestamp> at = pattern(format).read(text);
        if (!at) return std::nullopt;
        return floor_divide(at->offset_seconds ? at->utc() : zone.to_later_instant(at->local),
                            kNanosPerSecond);
      }));
}

ExprPtr bind_convert_tz(Call& call) {
  return call.result(
      DataType::string(),
      per_row([pattern = TimePattern(kDefaultPattern, PatternDialect::kLegacy),
               from = ZoneArgument(*call.args[1]), to = ZoneArgument(*call.args[2])](
                  ByteBuffer& out, string_view text, string_view from_name,
                  string_view to_name) mutable {
        const optional<ParsedTimestamp> at = pattern.read(text);
        if (!at) return false;
        pattern.write(out, to(to_name).to_local(from(from_name).to_later_instant(at->local)), 0);
        return true;
      }));
}

/// As in Flink, text that does not fit the pattern is tried as CAST would read it, and an offset
/// in the text is dropped.
ExprPtr bind_to_timestamp(Call& call) {
  if (call.size() == 1) return cast(call.args[0], kMillisTimestamp, call.session, OnFailure::kNull);
  return call.result(kMillisTimestamp, per_row([pattern = ModernPattern(*call.args[1])](
                                                   string_view text, string_view format) mutable {
                       const optional<ParsedTimestamp> at = pattern(format).read(text);
                       return (at ? at->local : read_timestamp(text)).transform([](Int128 nanos) {
                         return truncate_fraction(nanos, 3);
                       });
                     }));
}

ExprPtr bind_to_date(Call& call) {
  if (call.size() == 1) return cast(call.args[0], kDateType, call.session, OnFailure::kNull);
  return call.result(kDateType, per_row([pattern = LegacyPattern(*call.args[1])](
                                            string_view text, string_view format) mutable {
                       return pattern(format).read(text).transform([](const ParsedTimestamp& at) {
                         return split_timestamp(at.local).days;
                       });
                     }));
}

int64_t millis_per_unit(int64_t precision) {
  if (precision != 0 && precision != 3) {
    throw ValueError("the precision must be 0 for seconds or 3 for milliseconds");
  }
  return precision == 0 ? 1000 : 1;
}

ExprPtr bind_epoch_to_instant(Call& call) {
  call.default_to(1, integer_literal(3));
  if (call.size() != 2 || !call.type(1).is_integer()) call.fail_types();
  if (const Expr& precision = *call.args[1];
      precision.is_literal() && !precision.is_null_literal()) {
    millis_per_unit(precision.value<int64_t>());
  }
  if (call.type(0).is_floating()) {
    return call.result(kMillisInstant, per_row([](double count, int64_t precision) {
                         const double millis =
                             count * static_cast<double>(millis_per_unit(precision));
                         return std::abs(millis) < 0x1p62
                                    ? in_calendar(static_cast<Int128>(millis) * kNanosPerMilli)
                                    : std::nullopt;
                       }));
  }
  call.coerce(0, kBigIntType);
  return call.result(
      kMillisInstant, per_row([](int64_t count, int64_t precision) {
        return in_calendar(Int128{count} * millis_per_unit(precision) * kNanosPerMilli);
      }));
}

/// Text is in UTC unless it, or a third argument, says otherwise.
ExprPtr bind_to_timestamp_ltz(Call& call) {
  if (call.type(0).is_numeric()) return bind_epoch_to_instant(call);
  call.default_to(1, text_literal(kDefaultPattern));
  call.default_to(2, text_literal("UTC"));
  if (!call.type(0).is_text() || !call.type(1).is_text()) call.fail_types();
  return call.result(
      kMillisInstant,
      per_row([pattern = ModernPattern(*call.args[1]), zone = ZoneArgument(*call.args[2])](
                  string_view text, string_view format,
                  string_view name) mutable -> optional<Int128> {
        const optional<ParsedTimestamp> at = pattern(format).read(text);
        const optional<Int128> local = at ? at->local : read_timestamp(text);
        if (!local) return std::nullopt;
        const Int128 instant = at && at->offset_seconds ? at->utc() : zone(name).to_instant(*local);
        return in_calendar(truncate_fraction(instant, 3));
      }));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"DATE_FORMAT", "ANY, STRING", bind_date_format},
    {"FROM_UNIXTIME", "NUMERIC, STRING?", bind_from_unixtime},
    {"UNIX_TIMESTAMP", "STRING?, STRING?", bind_unix_timestamp},
    {"CONVERT_TZ", "STRING, STRING, STRING", bind_convert_tz},
    {"TO_TIMESTAMP", "STRING, STRING?", bind_to_timestamp},
    {"TO_DATE", "STRING, STRING?", bind_to_date},
    {"TO_TIMESTAMP_LTZ", "ANY, ANY?, STRING?", bind_to_timestamp_ltz},
});

}  // namespace

std::span<const Function> time_text_functions() { return kFunctions; }

}  // namespace weir::sql
