#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weir/detail/fields.h"

/// Reads JSON into plain structs, by the names of their fields.
namespace weir::listener::inline v1 {

/// Names the place in the document, and what is wrong there.
class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// A value in a parsed document. Asking for what it is not throws JsonError.
class Json {
 public:
  virtual bool is_null() const = 0;
  virtual bool boolean() const = 0;
  virtual std::int64_t integer(std::int64_t least, std::int64_t most) const = 0;
  virtual std::uint64_t natural(std::uint64_t most) const = 0;
  virtual double real(double most) const = 0;
  virtual std::string_view text() const = 0;
  virtual void items(const std::function<void(const Json&)>& use) const = 0;
  virtual void members(const std::function<void(std::string_view, const Json&)>& use) const = 0;
  [[noreturn]] virtual void lacks(std::string_view member) const = 0;

 protected:
  ~Json() = default;
};

[[gnu::visibility("default")]] void parse_json(std::string_view text,
                                               const std::function<void(const Json&)>& use);

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
T read_json(const Json& json);

template <typename T, std::size_t... Index>
T read_struct(const Json& json, std::index_sequence<Index...> /*fields*/) {
  namespace reflect = ::weir::detail;
  constexpr std::size_t kCount = sizeof...(Index);
  static const std::array<std::string_view, kCount> kNames = {reflect::field_name<T, Index>()...};
  std::array<bool, kCount> is_missing = {!kIsOptional<reflect::FieldType<T, Index>>...};
  T value{};
  json.members([&]([[maybe_unused]] std::string_view name, const Json& member) {
    [[maybe_unused]] const auto read = [&]<typename Field>(const Field& field, bool& missing) {
      const_cast<Field&>(field) = read_json<Field>(member);
      missing = false;
    };
    ((name == kNames[Index] ? read(std::get<Index>(reflect::fields_of(value)), is_missing[Index])
                            : void()),
     ...);
  });
  ((is_missing[Index] ? json.lacks(kNames[Index]) : void()), ...);
  return value;
}

template <typename T>
T read_json(const Json& json) {
  if constexpr (kIsOptional<T>) {
    return json.is_null() ? T() : T(read_json<typename T::value_type>(json));
  } else if constexpr (std::same_as<T, bool>) {
    return json.boolean();
  } else if constexpr (std::signed_integral<T>) {
    return static_cast<T>(
        json.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::unsigned_integral<T>) {
    return static_cast<T>(json.natural(std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return static_cast<T>(json.real(std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, std::string>) {
    return T(json.text());
  } else if constexpr (requires { typename T::mapped_type; }) {
    T map;
    json.members([&](std::string_view name, const Json& member) {
      map.insert_or_assign(std::string(name), read_json<typename T::mapped_type>(member));
    });
    return map;
  } else if constexpr (requires(T list) { list.pop_back(); }) {
    T list;
    json.items([&](const Json& item) { list.push_back(read_json<typename T::value_type>(item)); });
    return list;
  } else {
    static_assert(std::is_class_v<T> && std::is_aggregate_v<T>,
                  "JSON is read into numbers, std::string, optionals, vectors, maps and plain "
                  "structs of them. For other types, specialise weir::listener::Deserializer");
    return read_struct<T>(json, std::make_index_sequence<::weir::detail::count_fields<T>()>());
  }
}

}  // namespace detail

/// Every field of a struct must be there, unless it is a std::optional. Other members are ignored.
/// Throws JsonError.
template <typename T>
T from_json(std::string_view text) {
  std::optional<T> value;
  detail::parse_json(text,
                     [&](const detail::Json& json) { value.emplace(detail::read_json<T>(json)); });
  return std::move(*value);
}

}  // namespace weir::listener::inline v1
