#include "sql/expr/value_text.h"

#include <cstdlib>

#include <fmt/format.h>

#include "runtime/data/decimal.h"
#include "runtime/data/number_text.h"
#include "runtime/data/temporal.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

/// Enough for any value of fixed width.
constexpr std::size_t kRoom = 64;

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

char* write_int64_value(char* out, const DataType& type, std::int64_t value) {
  const char sign = value < 0 ? '-' : '+';
  const std::uint64_t size = magnitude(value);
  switch (type.id) {
    case TypeId::kDate:
      return write_date(out, value);
    case TypeId::kTime:
      return write_time(out, value, type.precision);
    case TypeId::kIntervalYearMonth:
      return fmt::format_to(out, "{}{}-{:02}", sign, size / 12, size % 12);
    case TypeId::kIntervalDayTime:
      return fmt::format_to(out, "{}{} {:02}:{:02}:{:02}.{:03}", sign, size / 86'400'000,
                            size / 3'600'000 % 24, size / 60'000 % 60, size / 1000 % 60,
                            size % 1000);
    default:
      return write_integer(out, value);
  }
}

}  // namespace

void write_value(ByteBuffer& out, const DataType& type, const Column& column, std::size_t row) {
  switch (type.storage()) {
    case Storage::kBool:
      out.append(column.values<std::uint8_t>()[row] != 0 ? "TRUE" : "FALSE");
      break;
    case Storage::kInt64:
      out.commit(write_int64_value(out.spare(kRoom), type, column.values<std::int64_t>()[row]));
      break;
    case Storage::kDouble: {
      const double value = column.values<double>()[row];
      char* at = out.spare(kRoom);
      out.commit(type.id == TypeId::kFloat ? write_float(at, static_cast<float>(value))
                                           : write_double(at, value));
      break;
    }
    case Storage::kInt128: {
      const Int128 value = column.values<Int128>()[row];
      char* at = out.spare(kRoom);
      out.commit(type.id == TypeId::kDecimal ? write_decimal_plain(at, value, type.scale)
                                             : write_timestamp(at, value, type.precision));
      break;
    }
    case Storage::kBytes:
      if (type.is_text()) {
        out.append(column.bytes(row));
      } else {
        append_as_utf8(out, column.bytes(row));
      }
      break;
  }
}

}  // namespace weir::sql
