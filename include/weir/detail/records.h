#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "weir/codec.h"
#include "weir/detail/abi.h"

/// Batches, state slots and keys of a C++ type, as libweir.so sees them.
namespace weir::inline v1::detail {

/// Takes twice the encoding for what lies on the heap, to allow for pointers and spare room.
template <typename T>
std::size_t heap_bytes_of(const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return 0;
  } else {
    Encoder counter;
    counter.write(value);
    return 2 * counter.size() + counter.overhead();
  }
}

template <typename T>
class RecordsOf final : public abi::Records {
 public:
  const std::type_info& value_type() const override { return typeid(T); }

  void append(const Records& from, std::span<const std::uint32_t> chosen) override {
    const std::vector<T>& others = static_cast<const RecordsOf&>(from).values;
    if (values.empty()) values.reserve(chosen.size());
    for (const std::uint32_t index : chosen) values.push_back(others[index]);
  }

  std::size_t footprint() const override {
    std::size_t bytes = values.size() * sizeof(T);
    for (const auto& value : values) bytes += heap_bytes_of<T>(value);
    return bytes;
  }

  void encode(std::string& out) const override {
    Encoder encoder(out);
    for (const auto& value : values) encoder.write<T>(value);
  }

  void decode(std::string_view bytes, std::size_t count) override {
    Decoder in(bytes);
    values.reserve(count);
    while (values.size() < count) values.push_back(in.read<T>());
    if (!in.at_end()) throw std::runtime_error("encoded records have bytes left over");
  }

  std::vector<T> values;
};

template <typename T>
const std::vector<T>& values_of(const abi::Records& records) {
  return static_cast<const RecordsOf<T>&>(records).values;
}

/// A slot is an optional, so that a type needs no default constructor.
template <typename T>
std::optional<T>& slot_at(void* slot) {
  return *static_cast<std::optional<T>*>(slot);
}

template <typename T>
const T& value_at(const void* slot) {
  return static_cast<const std::optional<T>*>(slot)->value();
}

template <typename T>
class TypeOf final : public abi::Type {
  static_assert(std::is_copy_constructible_v<T>, "records and state must be copyable");
  static_assert(alignof(T) <= alignof(std::max_align_t), "Weir cannot hold an over-aligned type");

 public:
  const std::type_info& id() const override { return typeid(T); }
  std::string signature() const override { return Codec<T>::signature(); }
  std::unique_ptr<abi::Records> make_records() const override {
    return std::make_unique<RecordsOf<T>>();
  }

  std::size_t slot_size() const override { return sizeof(std::optional<T>); }
  void construct(void* slot) const override { new (slot) std::optional<T>(); }
  void destroy(void* slot) const noexcept override { std::destroy_at(&slot_at<T>(slot)); }
  std::size_t heap_bytes(const void* slot) const override {
    const auto& value = *static_cast<const std::optional<T>*>(slot);
    return value ? heap_bytes_of(*value) : 0;
  }
  void encode(const void* slot, std::string& out) const override {
    Encoder(out).write(value_at<T>(slot));
  }
  void decode(std::string_view bytes, void* slot) const override {
    slot_at<T>(slot).emplace(v1::decode<T>(bytes));
  }
};

template <typename T>
const abi::Type& type_of() {
  static const abi::Type* const type = new TypeOf<T>();
  return *type;
}

/// What `F` returns, as a value.
template <typename F, typename... Arguments>
using ResultOf = std::remove_cvref_t<std::invoke_result_t<F, Arguments...>>;

/// A view is only a cheaper way to hand over a string key.
template <typename F, typename T>
using KeyOf = std::conditional_t<std::is_same_v<ResultOf<const F&, const T&>, std::string_view>,
                                 std::string, ResultOf<const F&, const T&>>;

template <typename T, typename F>
class KeySelectorOf final : public abi::KeySelector {
 public:
  explicit KeySelectorOf(F select) : select_(std::move(select)) {}

  const abi::Type& key_type() const override { return type_of<KeyOf<F, T>>(); }

  void encode(const abi::Records& records, std::string& bytes,
              std::vector<std::size_t>& ends) const override {
    Encoder out(bytes);
    for (const auto& value : values_of<T>(records)) {
      const auto& key = std::invoke(select_, value);
      if constexpr (std::is_same_v<KeyOf<F, T>, std::string>) {
        out.write_length(key.size());
        out.write_bytes(key);
      } else {
        out.write(key);
      }
      ends.push_back(bytes.size());
    }
  }

 private:
  F select_;
};

}  // namespace weir::inline v1::detail
