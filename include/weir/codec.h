#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "weir/detail/fields.h"

/// How values cross between processes and enter state. Checkpoints hold these encodings and
/// signatures, so neither ever changes; docs/cpp.md lists them.
namespace weir::inline v1 {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they are held");

/// Specialise it for a type that is not a plain struct:
///
///     static std::string signature();  // Change it whenever the encoding changes.
///     static void encode(const T& value, weir::Encoder& out);
///     static T decode(weir::Decoder& in);
///
/// The values of a key type must be equal exactly when their encodings are.
template <typename T>
struct Codec;

class Encoder {
 public:
  /// Appends to `out`.
  explicit Encoder(std::string& out) : out_(&out) {}
  /// Only counts bytes.
  Encoder() = default;

  template <typename T>
  void write(const T& value) {
    Codec<T>::encode(value, *this);
  }

  void write_bytes(std::string_view bytes) {
    size_ += bytes.size();
    if (out_ != nullptr) out_->append(bytes);
  }

  /// Seven bits to a byte, the lowest first.
  void write_length(std::size_t length) {
    for (bool more = true; more; length >>= 7) {
      more = length > 0x7f;
      const auto byte = static_cast<char>((length & 0x7f) | (more ? 0x80 : 0));
      write_bytes({&byte, 1});
    }
  }

  /// The bytes written so far.
  std::size_t size() const { return size_; }

  /// Tells the memory budget of heap that a value takes beyond its encoding, such as a tree's
  /// nodes.
  void add_overhead(std::size_t bytes) { overhead_ += bytes; }
  std::size_t overhead() const { return overhead_; }

 private:
  std::size_t overhead_ = 0;
  std::string* out_ = nullptr;
  std::size_t size_ = 0;
};

/// Throws std::runtime_error for bytes that no Encoder wrote.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T read() {
    return Codec<T>::decode(*this);
  }

  std::string_view read_bytes(std::size_t count) {
    if (count > rest_.size()) throw std::runtime_error("an encoded value is cut short");
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }

  /// The length of something whose items follow, and take at least a byte each.
  std::size_t read_length() {
    std::size_t length = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const auto byte = static_cast<unsigned char>(read_bytes(1).front());
      length |= static_cast<std::size_t>(byte & 0x7f) << shift;
      if (byte <= 0x7f && length <= rest_.size()) return length;
      if (byte <= 0x7f) break;
    }
    throw std::runtime_error("an encoded value is cut short");
  }

  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

template <typename T>
std::string encode(const T& value) {
  std::string bytes;
  Encoder(bytes).write(value);
  return bytes;
}

/// `bytes` is all that encode() wrote, and no more.
template <typename T>
T decode(std::string_view bytes) {
  Decoder in(bytes);
  T value = in.read<T>();
  if (!in.at_end()) throw std::runtime_error("an encoded value has bytes left over");
  return value;
}

namespace detail {

template <typename... Parts>
std::string signature_of(std::string_view kind) {
  std::string parts;
  ((parts += (parts.empty() ? "" : ", ") + Codec<Parts>::signature()), ...);
  return std::string(kind) + "<" + parts + ">";
}

inline std::size_t read_choice(Decoder& in, std::size_t choices) {
  const auto choice = static_cast<unsigned char>(in.read_bytes(1).front());
  if (choice >= choices) throw std::runtime_error("an encoded value has an unknown tag");
  return choice;
}

inline void write_choice(std::size_t choice, Encoder& out) {
  const auto byte = static_cast<char>(choice);
  out.write_bytes({&byte, 1});
}

template <typename T>
concept Number = (std::integral<T> && !std::same_as<T, bool>) || std::same_as<T, float> ||
                 std::same_as<T, double>;

template <typename T>
concept Associative = requires(T container) {
  typename T::key_type;
  container.insert(container.end(), *container.begin());
};

template <typename T>
concept Map = Associative<T> && requires { typename T::mapped_type; };

template <typename T>
struct PlainStructCodec {
  static std::string signature() {
    thread_local bool is_describing = false;
    if (std::exchange(is_describing, true)) return "recursive";
    std::string fields;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((fields += (Index == 0 ? "" : ", ") + std::string(field_name<T, Index>()) + ": " +
                  Codec<FieldType<T, Index>>::signature()),
       ...);
    }(Indexes());
    is_describing = false;
    return "{" + fields + "}";
  }

  static void encode(const T& value, Encoder& out) {
    if constexpr (Indexes::size() == 0) write_choice(0, out);
    std::apply([&](const auto&... field) { (out.write(field), ...); }, fields_of(value));
  }

  static T decode(Decoder& in) {
    if constexpr (Indexes::size() == 0) read_choice(in, 1);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return T{in.read<FieldType<T, Index>>()...};
    }(Indexes());
  }

 private:
  using Indexes = std::make_index_sequence<count_fields<T>()>;
};

template <typename T>
struct MissingCodec {
  static_assert(!std::is_same_v<T, T>,
                "Weir cannot store or send this type. Make it a plain struct (public fields, no "
                "constructors, pointers or views), or specialise weir::Codec for it");

  // Declared, so that the assertion is the only error.
  static std::string signature();
  static void encode(const T& value, Encoder& out);
  static T decode(Decoder& in);
};

}  // namespace detail

template <typename T>
struct Codec : std::conditional_t<std::is_class_v<T> && std::is_aggregate_v<T>,
                                  detail::PlainStructCodec<T>, detail::MissingCodec<T>> {};

template <>
struct Codec<bool> {
  static std::string signature() { return "bool"; }
  static void encode(bool value, Encoder& out) { detail::write_choice(value ? 1 : 0, out); }
  static bool decode(Decoder& in) { return detail::read_choice(in, 2) == 1; }
};

template <detail::Number T>
struct Codec<T> {
  static std::string signature() {
    // Whether it is signed depends on the machine.
    if (std::is_same_v<T, char>) return "char";
    const char* kind = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return std::string(kind).append(std::to_string(8 * sizeof(T)));
  }
  static void encode(T value, Encoder& out) {
    out.write_bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }
  static T decode(Decoder& in) {
    T value;
    std::memcpy(&value, in.read_bytes(sizeof value).data(), sizeof value);
    return value;
  }
};

template <typename T>
  requires std::is_enum_v<T>
struct Codec<T> {
  using Number = std::underlying_type_t<T>;

  static std::string signature() { return detail::signature_of<Number>("enum"); }
  static void encode(T value, Encoder& out) { out.write(static_cast<Number>(value)); }
  static T decode(Decoder& in) { return static_cast<T>(in.read<Number>()); }
};

template <>
struct Codec<std::string> {
  static std::string signature() { return "string"; }
  static void encode(const std::string& value, Encoder& out) {
    out.write_length(value.size());
    out.write_bytes(value);
  }
  static std::string decode(Decoder& in) { return std::string(in.read_bytes(in.read_length())); }
};

template <typename T>
struct Codec<std::optional<T>> {
  static std::string signature() { return detail::signature_of<T>("optional"); }
  static void encode(const std::optional<T>& value, Encoder& out) {
    out.write(value.has_value());
    if (value) out.write(*value);
  }
  static std::optional<T> decode(Decoder& in) {
    if (!in.read<bool>()) return std::nullopt;
    return std::optional<T>(std::in_place, in.read<T>());
  }
};

template <typename T>
struct Codec<std::vector<T>> {
  static std::string signature() { return detail::signature_of<T>("list"); }
  static void encode(const std::vector<T>& values, Encoder& out) {
    out.write_length(values.size());
    if constexpr (!std::is_trivially_copyable_v<T>) out.add_overhead(values.capacity() * sizeof(T));
    for (const auto& value : values) out.write<T>(value);
  }
  static std::vector<T> decode(Decoder& in) {
    const std::size_t count = in.read_length();
    std::vector<T> values;
    values.reserve(count);
    while (values.size() < count) values.push_back(in.read<T>());
    return values;
  }
};

template <typename T, std::size_t Size>
  requires(Size > 0)
struct Codec<std::array<T, Size>> {
  static std::string signature() { return detail::signature_of<T>("array" + std::to_string(Size)); }
  static void encode(const std::array<T, Size>& values, Encoder& out) {
    for (const T& value : values) out.write(value);
  }
  static std::array<T, Size> decode(Decoder& in) {
    std::array<T, Size> values{};
    for (T& value : values) value = in.read<T>();
    return values;
  }
};

template <typename First, typename Second>
struct Codec<std::pair<First, Second>> {
  using Key = std::remove_const_t<First>;

  static std::string signature() { return detail::signature_of<Key, Second>("tuple"); }
  static void encode(const std::pair<First, Second>& value, Encoder& out) {
    out.write(value.first);
    out.write(value.second);
  }
  static std::pair<First, Second> decode(Decoder& in) {
    return {in.read<Key>(), in.read<Second>()};
  }
};

template <typename... Parts>
  requires(sizeof...(Parts) > 0)
struct Codec<std::tuple<Parts...>> {
  static std::string signature() { return detail::signature_of<Parts...>("tuple"); }
  static void encode(const std::tuple<Parts...>& value, Encoder& out) {
    std::apply([&](const Parts&... part) { (out.write(part), ...); }, value);
  }
  static std::tuple<Parts...> decode(Decoder& in) {
    return std::tuple<Parts...>{in.read<Parts>()...};
  }
};

template <typename... Choices>
  requires(sizeof...(Choices) <= 256)
struct Codec<std::variant<Choices...>> {
  using Variant = std::variant<Choices...>;

  static std::string signature() { return detail::signature_of<Choices...>("variant"); }
  static void encode(const Variant& value, Encoder& out) {
    detail::write_choice(value.index(), out);
    std::visit([&](const auto& choice) { out.write(choice); }, value);
  }
  static Variant decode(Decoder& in) {
    return decode_choice<0>(detail::read_choice(in, sizeof...(Choices)), in);
  }

 private:
  template <std::size_t Index>
  static Variant decode_choice(std::size_t choice, Decoder& in) {
    if constexpr (Index + 1 < sizeof...(Choices)) {
      if (choice != Index) return decode_choice<Index + 1>(choice, in);
    }
    return Variant(std::in_place_index<Index>,
                   in.read<std::variant_alternative_t<Index, Variant>>());
  }
};

/// Maps and sets, ordered or not.
template <detail::Associative T>
struct Codec<T> {
  using Entry = typename T::value_type;

  static std::string signature() {
    // A set would silently drop the repeated entries of a multiset.
    constexpr bool kRepeats = requires(T container, Entry entry) {
      { container.insert(entry) } -> std::same_as<typename T::iterator>;
    };
    if constexpr (detail::Map<T>) {
      return detail::signature_of<typename T::key_type, typename T::mapped_type>(
          kRepeats ? "multimap" : "map");
    } else {
      return detail::signature_of<Entry>(kRepeats ? "multiset" : "set");
    }
  }

  static void encode(const T& entries, Encoder& out) {
    out.write_length(entries.size());
    out.add_overhead(entries.size() * (sizeof(Entry) + 5 * sizeof(void*)));
    if constexpr (requires { typename T::hasher; }) {
      // Sorted, so that equal containers are equal keys.
      std::vector<std::string> encoded;
      encoded.reserve(entries.size());
      for (const Entry& entry : entries) encoded.push_back(v1::encode(entry));
      std::sort(encoded.begin(), encoded.end());
      for (const std::string& bytes : encoded) out.write_bytes(bytes);
    } else {
      for (const Entry& entry : entries) out.write(entry);
    }
  }

  static T decode(Decoder& in) {
    T entries;
    for (std::size_t left = in.read_length(); left > 0; --left) {
      entries.insert(entries.end(), in.read<Entry>());
    }
    return entries;
  }
};

template <typename Count, typename Period>
struct Codec<std::chrono::duration<Count, Period>> {
  using Duration = std::chrono::duration<Count, Period>;

  static std::string signature() {
    return detail::signature_of<Count>("duration" + std::to_string(Period::num) + "/" +
                                       std::to_string(Period::den));
  }
  static void encode(Duration value, Encoder& out) { out.write(value.count()); }
  static Duration decode(Decoder& in) { return Duration(in.read<Count>()); }
};

/// Other clocks mean nothing in another process.
template <typename Duration>
struct Codec<std::chrono::sys_time<Duration>> {
  using Time = std::chrono::sys_time<Duration>;

  static std::string signature() { return detail::signature_of<Duration>("time"); }
  static void encode(Time value, Encoder& out) { out.write(value.time_since_epoch()); }
  static Time decode(Decoder& in) { return Time(in.read<Duration>()); }
};

}  // namespace weir::inline v1
