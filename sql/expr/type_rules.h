#pragma once

#include <cstdint>
#include <optional>

#include "runtime/data/types.h"

// Which types Flink derives and which conversions it makes unasked.

namespace weir::sql {

inline constexpr DataType kBooleanType{.id = TypeId::kBoolean};
inline constexpr DataType kIntType{.id = TypeId::kInt};
inline constexpr DataType kBigIntType{.id = TypeId::kBigInt};
inline constexpr DataType kDoubleType{.id = TypeId::kDouble};
inline constexpr DataType kDateType{.id = TypeId::kDate};

constexpr bool is_interval(const DataType& type) {
  return type.id == TypeId::kIntervalYearMonth || type.id == TypeId::kIntervalDayTime;
}
constexpr bool is_exact(const DataType& type) { return type.is_numeric() && !type.is_floating(); }
constexpr bool is_time_point(const DataType& type) {
  return type.id == TypeId::kDate || type.id == TypeId::kTime || type.is_timestamp();
}

/// The low bits of `value` as an integer type: Java's narrowing, which is how integers overflow.
class IntegerWrap {
 public:
  explicit IntegerWrap(TypeId id);

  std::int64_t operator()(std::uint64_t value) const {
    return static_cast<std::int64_t>(value << unused_bits_) >> unused_bits_;
  }

 private:
  unsigned unused_bits_ = 0;
};

/// The type without NOT NULL, at any depth.
DataType all_nullable(DataType type);

/// Whether both are ARRAYs, both are MAPs, or both are ROWs with as many fields.
bool have_same_shape(const DataType& left, const DataType& right);

/// The DECIMAL that holds every value of an exact type.
DataType as_decimal(const DataType& type);

/// The type for values of both, as in the branches of a CASE. Fields take the left one's names.
std::optional<DataType> common_type(const DataType& left, const DataType& right);

/// Whether INSERT converts a value to the type of its column.
bool is_assignable(const DataType& from, const DataType& to);

/// The type of `left op right` for DECIMALs, where `op` is one of + - * / %.
DataType decimal_result_type(char op, const DataType& left, const DataType& right);

}  // namespace weir::sql
