#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/listener/json.h"
#include "weir/listener/record.h"

/// Turns a function into a listener. The types of its parameters say what it is given.
namespace weir::listener::inline v1 {

/// Strings get the bytes as they are, and any other type is read from JSON. Specialise it for
/// another encoding. If it throws, the record is given up without a retry, unless what it throws is
/// Retryable or std::bad_alloc.
template <typename T>
struct Deserializer {
  static T deserialize(std::string_view bytes) {
    if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view>) {
      return T(bytes);
    } else {
      return from_json<T>(bytes);
    }
  }
};

/// As a parameter, the record's key.
template <typename T>
struct Key {
  T value;
};

namespace detail {

struct Call {
  std::span<const Record> records;
  const Acknowledgment* acknowledgment = nullptr;
  Sender* sender = nullptr;
};

/// Thrown in place of calling the user's function.
struct Unreadable {
  std::size_t index = 0;
  bool is_key = false;
  std::exception_ptr cause;
};

struct Function {
  std::function<void(const Call&)> call;
  bool takes_batches = false;
  bool takes_acknowledgment = false;
  bool takes_sender = false;
};

template <typename T>
T deserialize(const std::optional<std::string_view>& bytes) {
  if constexpr (kIsOptional<T>) {
    return bytes ? T(Deserializer<typename T::value_type>::deserialize(*bytes)) : T();
  } else {
    if (!bytes) throw std::invalid_argument("it is null, which only a std::optional can take");
    return Deserializer<T>::deserialize(*bytes);
  }
}

template <typename T>
inline constexpr bool kIsKey = false;
template <typename T>
inline constexpr bool kIsKey<Key<T>> = true;

template <typename T>
T part_of(const Call& call, std::size_t index) {
  const Record& record = call.records[index];
  try {
    if constexpr (std::same_as<T, Record>) {
      return record;
    } else if constexpr (kIsKey<T>) {
      return T{deserialize<decltype(T::value)>(record.key)};
    } else {
      return deserialize<T>(record.value);
    }
  } catch (...) {
    throw Unreadable{index, kIsKey<T>, std::current_exception()};
  }
}

template <typename T, bool TakesBatches>
decltype(auto) argument(const Call& call) {
  if constexpr (std::same_as<T, Acknowledgment>) {
    return Acknowledgment(*call.acknowledgment);
  } else if constexpr (std::same_as<T, Sender>) {
    return *call.sender;
  } else if constexpr (TakesBatches) {
    static_assert(requires(T list) { list.reserve(1); }, "a batch listener takes std::vectors");
    T list;
    list.reserve(call.records.size());
    for (std::size_t index = 0; index < call.records.size(); ++index) {
      list.push_back(part_of<typename T::value_type>(call, index));
    }
    return T(std::move(list));
  } else {
    return part_of<T>(call, 0);
  }
}

template <typename T, bool TakesBatches>
constexpr bool is_payload() {
  if constexpr (TakesBatches && requires { typename T::value_type; }) {
    return is_payload<typename T::value_type, false>();
  } else {
    return !kIsKey<T> && !std::same_as<T, Record> && !std::same_as<T, Acknowledgment> &&
           !std::same_as<T, Sender>;
  }
}

template <bool TakesBatches, typename F, typename Result, typename... Parameters>
Function adapt(F function, std::type_identity<std::function<Result(Parameters...)>> /*type*/) {
  static_assert(std::is_void_v<Result>, "a listener returns nothing: it throws if it fails");
  static_assert(std::is_invocable_v<const F&, Parameters...>,
                "a listener cannot be mutable, as several threads may call it");
  static_assert((is_payload<std::remove_cvref_t<Parameters>, TakesBatches>() + ... + 0) <= 1,
                "a listener takes one payload; for the key, take a weir::listener::Key<T>");
  const auto call = [shared = std::make_shared<F>(std::move(function))](
                        [[maybe_unused]] const Call& given) {
    std::tuple<decltype(argument<std::remove_cvref_t<Parameters>, TakesBatches>(given))...> values{
        argument<std::remove_cvref_t<Parameters>, TakesBatches>(given)...};
    std::apply([&](auto&... value) { (*shared)(static_cast<Parameters&&>(value)...); }, values);
  };
  return {call, TakesBatches,
          (std::same_as<std::remove_cvref_t<Parameters>, Acknowledgment> || ...),
          (std::same_as<std::remove_cvref_t<Parameters>, Sender> || ...)};
}

template <typename F>
using Signature = std::type_identity<decltype(std::function{std::declval<F>()})>;

}  // namespace detail

/// A function that returns nothing. It may take, in any order: a payload, a Key, the Record, an
/// Acknowledgment and a Sender&. None of them may be `auto`.
class Listener {
 public:
  /// For each record.
  template <typename F, typename Signature = detail::Signature<F>>
  Listener(F function) : function_(detail::adapt<false>(std::move(function), Signature())) {}

  /// For the records of each poll. It takes std::vectors of payloads, Keys and Records.
  template <typename F>
  static Listener batch(F function) {
    return Listener(detail::adapt<true>(std::move(function), detail::Signature<F>()));
  }

  /// Gives each record to the handler that its `__TypeId__` header names, or else to `fallback`.
  /// Throws std::invalid_argument if the choice would be ambiguous.
  [[gnu::visibility("default")]] static Listener by_type(
      const std::vector<std::pair<std::string, Listener>>& handlers);
  [[gnu::visibility("default")]] static Listener by_type(
      const std::vector<std::pair<std::string, Listener>>& handlers, const Listener& fallback);

 private:
  friend class Registry;

  explicit Listener(detail::Function function) : function_(std::move(function)) {}

  detail::Function function_;
};

}  // namespace weir::listener::inline v1
