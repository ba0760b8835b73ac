#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

/// Finds the fields of a plain struct, and their names, with no help from its author.
namespace weir::inline v1::detail {

inline constexpr std::size_t kMostFields = 32;

template <std::size_t>
struct AnyField {
  /// Never called, though Clang wants a body.
  template <typename T>
  operator T() const {
    std::abort();
  }
};

template <typename T, std::size_t... Index>
constexpr bool takes_initialisers(std::index_sequence<Index...> /*fields*/) {
  return requires { T{AnyField<Index>()...}; };
}

/// Counts down, since a field without a default constructor also rules out shorter lists.
template <typename T, std::size_t Count = kMostFields + 1>
constexpr std::size_t count_fields() {
  if constexpr (Count == 0 || takes_initialisers<T>(std::make_index_sequence<Count>())) {
    return Count;
  } else {
    return count_fields<T, Count - 1>();
  }
}

#define WEIR_TIE_IF(count, ...)               \
  if constexpr (kCount == (count)) {          \
    const auto& [__VA_ARGS__] = plain_struct; \
    return std::tie(__VA_ARGS__);             \
  }

/// A tuple of references to the fields.
template <typename T>
constexpr auto fields_of([[maybe_unused]] const T& plain_struct) {
  constexpr std::size_t kCount = count_fields<T>();
  static_assert(kCount <= kMostFields,
                "Weir finds at most 32 fields in a struct: nest some, or specialise weir::Codec");
  if constexpr (kCount == 0) return std::tuple<>();
  // An error here means a base class, a C array or a bit-field. Those need a weir::Codec.
  WEIR_TIE_IF(1, a)
  WEIR_TIE_IF(2, a, b)
  WEIR_TIE_IF(3, a, b, c)
  WEIR_TIE_IF(4, a, b, c, d)
  WEIR_TIE_IF(5, a, b, c, d, e)
  WEIR_TIE_IF(6, a, b, c, d, e, f)
  WEIR_TIE_IF(7, a, b, c, d, e, f, g)
  WEIR_TIE_IF(8, a, b, c, d, e, f, g, h)
  WEIR_TIE_IF(9, a, b, c, d, e, f, g, h, i)
  WEIR_TIE_IF(10, a, b, c, d, e, f, g, h, i, j)
  WEIR_TIE_IF(11, a, b, c, d, e, f, g, h, i, j, k)
  WEIR_TIE_IF(12, a, b, c, d, e, f, g, h, i, j, k, l)
  WEIR_TIE_IF(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  WEIR_TIE_IF(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  WEIR_TIE_IF(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  WEIR_TIE_IF(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  WEIR_TIE_IF(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  WEIR_TIE_IF(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  WEIR_TIE_IF(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  WEIR_TIE_IF(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  WEIR_TIE_IF(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  WEIR_TIE_IF(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  WEIR_TIE_IF(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  WEIR_TIE_IF(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  WEIR_TIE_IF(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  WEIR_TIE_IF(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z)
  WEIR_TIE_IF(27, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa)
  WEIR_TIE_IF(28, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa,
              ab)
  WEIR_TIE_IF(29, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa,
              ab, ac)
  WEIR_TIE_IF(30, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa,
              ab, ac, ad)
  WEIR_TIE_IF(31, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa,
              ab, ac, ad, ae)
  WEIR_TIE_IF(32, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, aa,
              ab, ac, ad, ae, af)
}

#undef WEIR_TIE_IF

template <typename T>
using FieldsOf = decltype(fields_of(std::declval<const T&>()));

template <typename T, std::size_t Index>
using FieldType = std::remove_cvref_t<std::tuple_element_t<Index, FieldsOf<T>>>;

/// Gives a T's fields addresses without building one.
template <typename T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): that would be deleted.

  char nothing;
  T value;
};

template <typename T>
inline constexpr Unbuilt<T> kUnbuilt{};

template <typename T>
struct Address {
  const T* pointer;
};

template <typename T, auto Field>
const char* spell() {
  return __PRETTY_FUNCTION__;
}

/// GCC and Clang both spell a field's address as a path that ends in its name.
template <typename T, std::size_t Index>
std::string_view field_name() {
  std::string_view text =
      spell<T, Address<FieldType<T, Index>>{&std::get<Index>(fields_of(kUnbuilt<T>.value))}>();
  text = text.substr(0, text.find_last_not_of(")}]") + 1);
  return text.substr(text.find_last_of(".:") + 1);
}

}  // namespace weir::inline v1::detail
