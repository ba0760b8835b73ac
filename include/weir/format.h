#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <type_traits>

#include "weir/codec.h"

/// What a record needs, beside the standard library's types, to be read and written by the formats
/// of docs/formats.md. Weir finds a record's columns in its Codec's signature.
namespace weir::inline v1 {

/// Without the prefix that they have in a table: {{"ignore-parse-errors", "true"}}.
using FormatOptions = std::map<std::string, std::string>;

/// What a row does to the table that its stream describes. A changelog format needs a struct with a
/// member of this type, which is no column.
enum class RowKind : std::uint8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

/// SQL's DECIMAL(Precision, Scale).
template <int Precision, int Scale>
struct Decimal {
  static_assert(Precision >= 1 && Precision <= 38 && Scale >= 0 && Scale <= Precision,
                "a Decimal has from 1 to 38 digits, and no more than those after the point");

  __extension__ using Unscaled = std::conditional_t<(Precision <= 18), std::int64_t, __int128>;

  /// The digits without the point: 12.50 is 1250 at scale 2.
  Unscaled unscaled = 0;

  /// With every digit of the scale: "-0.50".
  std::string to_string() const {
    std::string reversed;
    Unscaled rest = unscaled;
    for (int place = 0; rest != 0 || place <= Scale; ++place, rest /= 10) {
      if (place == Scale && Scale > 0) reversed += '.';
      reversed += static_cast<char>('0' + (rest < 0 ? -(rest % 10) : rest % 10));
    }
    if (unscaled < 0) reversed += '-';
    return {reversed.rbegin(), reversed.rend()};
  }

  auto operator<=>(const Decimal&) const = default;
};

template <>
struct Codec<RowKind> {
  static std::string signature() { return "row kind"; }
  static void encode(RowKind kind, Encoder& out) { out.write(static_cast<std::uint8_t>(kind)); }
  static RowKind decode(Decoder& in) { return static_cast<RowKind>(detail::read_choice(in, 4)); }
};

template <int Precision, int Scale>
struct Codec<Decimal<Precision, Scale>> {
  using Value = Decimal<Precision, Scale>;

  static std::string signature() {
    return "decimal" + std::to_string(Precision) + "/" + std::to_string(Scale);
  }
  static void encode(const Value& value, Encoder& out) {
    out.write_bytes({reinterpret_cast<const char*>(&value.unscaled), sizeof value.unscaled});
  }
  static Value decode(Decoder& in) {
    Value value;
    std::memcpy(&value.unscaled, in.read_bytes(sizeof value.unscaled).data(),
                sizeof value.unscaled);
    return value;
  }
};

// These two match by constraint, so that a job's own Codec for such a type still takes precedence.

template <typename T>
  requires std::same_as<T, std::chrono::local_time<typename T::duration>>
struct Codec<T> {
  using Duration = typename T::duration;

  static std::string signature() { return detail::signature_of<Duration>("local time"); }
  static void encode(T value, Encoder& out) { out.write(value.time_since_epoch()); }
  static T decode(Decoder& in) { return T(in.read<Duration>()); }
};

template <typename T>
  requires std::same_as<T, std::chrono::hh_mm_ss<typename T::precision>>
struct Codec<T> {
  using Duration = typename T::precision;

  static std::string signature() { return detail::signature_of<Duration>("time of day"); }
  static void encode(const T& value, Encoder& out) { out.write(value.to_duration()); }
  static T decode(Decoder& in) { return T(in.read<Duration>()); }
};

}  // namespace weir::inline v1
