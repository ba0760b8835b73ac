#include "sql/expr/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/data/number_text.h"
#include "sql/expr/calendar.h"
#include "sql/expr/decimal_math.h"
#include "sql/expr/nested_cast.h"
#include "sql/expr/time_pattern.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"
#include "sql/expr/value_text.h"

namespace weir::sql {
namespace {

using std::int64_t;
using std::optional;
using std::string_view;

/// As Java's (int) and (long): towards zero, stopping at the ends of the range.
template <typename T>
int64_t saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return value <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<T>(value);
}

optional<bool> read_boolean(string_view text) {
  const auto is = [&](string_view word) { return equals_ignore_case(text, word); };
  if (is("true") || is("t") || is("yes") || is("y") || is("1")) return true;
  if (is("false") || is("f") || is("no") || is("n") || is("0")) return false;
  return std::nullopt;
}

/// Digits after a point are dropped.
optional<int64_t> read_integer(string_view text, IntegerRange range) {
  text = trim(text);
  if (const std::size_t point = text.find('.'); point != string_view::npos) {
    if (!std::ranges::all_of(text.substr(point + 1), is_ascii_digit)) return std::nullopt;
    text = text.substr(0, point);
    if (text.empty() || text == "-" || text == "+") return 0;
  }
  const auto value = parse_integer_in(text, range);
  return value ? optional(*value) : std::nullopt;
}

class CastBuilder {
 public:
  CastBuilder(ExprPtr value, DataType to, const Session& session, OnFailure on_failure)
      : value_(std::move(value)),
        from_(value_->type),
        to_(to),
        session_(session),
        on_failure_(on_failure) {}

  /// Null if there is no such cast.
  ExprPtr build() const {
    if (to_.is_text()) return to_text();
    if (from_.is_nested() || to_.is_nested()) return between_nested();
    if (to_.is_binary()) return from_.storage() == Storage::kBytes ? to_binary() : nullptr;
    if (from_.is_text()) return from_text();
    if (is_time_point(from_) && is_time_point(to_)) return between_time_points();
    if (from_.id == TypeId::kBoolean && to_.is_numeric()) {
      const ExprPtr number =
          CastBuilder(value_, kIntType, session_, on_failure_).with(per_row([](bool truth) {
            return int64_t{truth ? 1 : 0};
          }));
      return cast(number, to_, session_, on_failure_);
    }
    if (from_.is_numeric() && to_.id == TypeId::kBoolean) {
      return CastBuilder(cast(value_, kDoubleType, session_), to_, session_, on_failure_)
          .with(per_row([](double number) { return number != 0; }));
    }
    if (!from_.is_numeric() || !to_.is_numeric()) return nullptr;
    if (to_.is_integer()) return number_to_integer();
    return to_.is_floating() ? number_to_floating() : number_to_decimal();
  }

  ExprPtr relabelled() const {
    return finish({.kind = Expr::Kind::kRelabel, .type = to_, .name = "CAST", .args = {value_}});
  }

 private:
  ExprPtr with(Kernel kernel) const {
    return finish({.kind = Expr::Kind::kCall,
                   .type = to_,
                   .name = on_failure_ == OnFailure::kFail ? "CAST" : "TRY_CAST",
                   .args = {value_},
                   .kernel = std::move(kernel),
                   .uses_time_zone =
                       (from_.id == TypeId::kTimestampLtz) != (to_.id == TypeId::kTimestampLtz)});
  }

  /// `read` gives nothing for text that is not a value of the type.
  template <typename Read>
  ExprPtr reading(Read read) const {
    return with(per_row([read, to = to_, on_failure = on_failure_](string_view text) mutable {
      const auto value = read(text);
      if (!value && on_failure == OnFailure::kFail) {
        throw ValueError(fmt::format("{} is not a valid {}", quote(text, 100), to.to_string()));
      }
      return value;
    }));
  }

  ExprPtr from_text() const {
    if (to_.is_integer()) {
      return reading(
          [range = integer_range(to_.id)](string_view text) { return read_integer(text, range); });
    }
    switch (to_.id) {
      case TypeId::kBoolean:
        return reading(read_boolean);
      case TypeId::kFloat:
        return reading(
            [](string_view text) -> optional<double> { return parse_float(trim(text)); });
      case TypeId::kDouble:
        return reading([](string_view text) { return parse_double(trim(text)); });
      case TypeId::kDecimal:
        return reading([to = to_](string_view text) {
          const auto value = parse_decimal(trim(text), to.precision, to.scale);
          return value ? optional(*value) : std::nullopt;
        });
      case TypeId::kDate:
        return reading(read_date);
      case TypeId::kTime:
        return reading([digits = to_.precision](string_view text) {
          return read_time(text).transform([&](int64_t nanos) {
            return static_cast<int64_t>(truncate_fraction(nanos, digits));
          });
        });
      case TypeId::kTimestamp:
      case TypeId::kTimestampLtz:
        return text_to_timestamp();
      default:
        return nullptr;
    }
  }

  ExprPtr text_to_timestamp() const {
    return reading([to = to_, zone = session_.zone](string_view text) mutable -> optional<Int128> {
      const optional<Int128> parsed = read_timestamp(text);
      if (!parsed) return std::nullopt;
      const Int128 local = truncate_fraction(*parsed, to.precision);
      const Int128 value = to.id == TypeId::kTimestamp ? local : zone.to_instant(local);
      return timestamp_in_range(value) ? optional(value) : std::nullopt;
    });
  }

  ExprPtr to_text() const {
    if (from_.id == TypeId::kTimestampLtz) {
      const DataType local{.id = TypeId::kTimestamp, .precision = from_.precision};
      return cast(cast(value_, local, session_), to_, session_, on_failure_);
    }
    const bool is_unlimited = to_ == DataType::string();
    if (from_.is_text() && is_unlimited) return relabelled();
    if (from_.is_text()) {
      return with(per_row([to = to_](ByteBuffer& out, string_view text) {
        text = first_characters(text, to.precision);
        out.append(text);
        if (to.id == TypeId::kChar) pad(out, to.precision - count_characters(text), ' ');
      }));
    }
    if (!is_unlimited) {
      return cast(cast(value_, DataType::string(), session_), to_, session_, on_failure_);
    }
    if (from_.is_nested()) return nested_to_text(value_, session_);
    return with([from = from_](Operands operands, std::size_t rows, Column& out) {
      for (std::size_t row = 0; row < rows; ++row) {
        if (operands[0].is_null(row)) {
          out.append_null();
          continue;
        }
        write_value(out.unfinished_bytes(), from, *operands[0].column, operands[0].index(row));
        out.finish_bytes();
      }
    });
  }

  ExprPtr between_nested() const {
    if (!have_same_shape(from_, to_)) return nullptr;
    return cast_items(value_, to_, on_failure_, [this](const ExprPtr& item, const DataType& type) {
      return cast(item, type, session_, on_failure_);
    });
  }

  ExprPtr to_binary() const {
    if (to_ == DataType::bytes()) return relabelled();
    return with(per_row([to = to_](ByteBuffer& out, string_view bytes) {
      bytes = bytes.substr(0, static_cast<std::size_t>(to.precision));
      out.append(bytes);
      if (to.id == TypeId::kBinary) pad(out, to.precision - std::ssize(bytes), '\0');
    }));
  }

  static void pad(ByteBuffer& out, int64_t count, char filler) {
    const auto size = static_cast<std::size_t>(count);
    check_value_size(size);
    out.commit(std::fill_n(out.spare(size), size, filler));
  }

  ExprPtr number_to_integer() const {
    const IntegerWrap wrap(to_.id);
    if (from_.is_integer()) {
      if (from_.id <= to_.id) return relabelled();
      return with(per_row([wrap](int64_t value) { return wrap(value); }));
    }
    if (from_.id == TypeId::kDecimal) {
      return with(per_row([wrap, unit = power_of_ten(from_.scale)](Int128 digits) {
        return wrap(static_cast<std::uint64_t>(digits / unit));
      }));
    }
    return with(per_row([wrap, is_long = to_.id == TypeId::kBigInt](double value) {
      return wrap(is_long ? saturate<int64_t>(value) : saturate<std::int32_t>(value));
    }));
  }

  ExprPtr number_to_floating() const {
    const auto rounded = [is_float = to_.id == TypeId::kFloat](auto value) {
      return is_float ? double{static_cast<float>(value)} : static_cast<double>(value);
    };
    if (from_.id == TypeId::kFloat) return relabelled();
    if (from_.is_floating()) return with(per_row([=](double value) { return rounded(value); }));
    if (from_.is_integer()) return with(per_row([=](int64_t value) { return rounded(value); }));
    return with(per_row([rounded, scale = from_.scale](Int128 digits) {
      return rounded(decimal_to_double({digits, scale}));
    }));
  }

  /// A number that has too many digits becomes NULL.
  ExprPtr number_to_decimal() const {
    if (from_.is_floating()) {
      return with(per_row([to = to_, on_failure = on_failure_](double value) -> optional<Int128> {
        if (std::isfinite(value)) return double_to_decimal(value, to);
        if (on_failure == OnFailure::kNull) return std::nullopt;
        throw ValueError("a DECIMAL cannot hold NaN or Infinity");
      }));
    }
    const DataType from = as_decimal(from_);
    const bool always_fits =
        from.scale <= to_.scale && from.precision - from.scale <= to_.precision - to_.scale;
    if (from_.is_integer()) {
      if (always_fits) {
        return with(
            per_row([unit = power_of_ten(to_.scale)](int64_t value) { return value * unit; }));
      }
      return with(per_row(
          [to = to_](int64_t value) { return rescale_decimal(value, 0, to.precision, to.scale); }));
    }
    if (always_fits && from.scale == to_.scale) return relabelled();
    return with(per_row([scale = from.scale, to = to_](Int128 digits) {
      return rescale_decimal(digits, scale, to.precision, to.scale);
    }));
  }

  ExprPtr between_time_points() const {
    if (from_.id == to_.id && from_.precision <= to_.precision) return relabelled();
    if (!from_.is_timestamp() && !to_.is_timestamp() && from_.id != to_.id) return nullptr;
    // Every conversion goes by way of the reading on a clock, except between two instants.
    const bool reads_clock = from_.id == TypeId::kTimestampLtz && to_.id != from_.id;
    const bool sets_clock = to_.id == TypeId::kTimestampLtz && to_.id != from_.id;
    const auto convert = [=, zone = session_.zone, digits = to_.precision](Int128 nanos) mutable {
      if (reads_clock) nanos = zone.to_local(nanos);
      if (sets_clock) nanos = zone.to_instant(nanos);
      return checked_timestamp(truncate_fraction(nanos, digits));
    };
    if (!from_.is_timestamp()) {
      const int64_t unit = from_.id == TypeId::kDate ? kNanosPerDay : 1;
      if (to_.id == TypeId::kTime) {
        return with(per_row(
            [step = convert](int64_t nanos) mutable { return static_cast<int64_t>(step(nanos)); }));
      }
      return with(per_row(
          [step = convert, unit](int64_t value) mutable { return step(Int128{value} * unit); }));
    }
    if (to_.is_timestamp()) return with(per_row(convert));
    return with(per_row([step = convert, is_date = to_.id == TypeId::kDate](Int128 nanos) mutable {
      const DateAndTime parts = split_timestamp(step(nanos));
      return is_date ? parts.days : parts.nanos_of_day;
    }));
  }

  ExprPtr value_;
  DataType from_;
  DataType to_;
  const Session& session_;
  OnFailure on_failure_;
};

}  // namespace

ExprPtr cast(const ExprPtr& value, DataType to, const Session& session, OnFailure on_failure) {
  to = all_nullable(to);
  const DataType& from = value->type;
  if (from == to) return value;
  if (from.id == TypeId::kNull) return null_literal(to);
  if (ExprPtr result = CastBuilder(value, to, session, on_failure).build()) return result;
  std::string_view hint;
  if (from.is_numeric() && to.is_timestamp()) hint = "; use TO_TIMESTAMP_LTZ(number, precision)";
  if (from.is_timestamp() && to.is_numeric()) hint = "; use UNIX_TIMESTAMP(CAST(value AS STRING))";
  throw ExpressionError(
      fmt::format("cannot cast {} to {}{}", from.to_string(), to.to_string(), hint));
}

ExprPtr coerce(const ExprPtr& value, DataType to, const Session& session) {
  to = all_nullable(to);
  const DataType& from = value->type;
  if (have_same_shape(from, to)) {
    return cast_items(value, to, OnFailure::kFail, [&](const ExprPtr& item, const DataType& type) {
      return coerce(item, type, session);
    });
  }
  if ((from.is_text() && to.is_text()) || (from.is_binary() && to.is_binary())) return value;
  ExprPtr result = cast(value, to, session);
  if (value->is_literal() && !result->is_literal()) {
    throw ExpressionError(fmt::format("the {} constant here is not a valid {}",
                                      from.is_text() ? "string" : from.to_string(),
                                      to.to_string()));
  }
  return result;
}

}  // namespace weir::sql
