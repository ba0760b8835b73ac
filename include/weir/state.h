#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/codec.h"
#include "weir/detail/abi.h"
#include "weir/detail/records.h"
#include "weir/time.h"

/// Keyed state. A handle comes from StateRegistry, and always means the state of the key whose
/// record or timer is being processed.
namespace weir::inline v1 {

/// Folds values into an accumulator, for a window or an AggregatingState.
template <typename In, typename Acc, typename Out>
class AggregateFunction {
 public:
  using Input = In;
  using Accumulator = Acc;
  using Output = Out;

  virtual ~AggregateFunction() = default;

  virtual Acc create_accumulator() const { return Acc{}; }
  virtual void add(const In& value, Acc& accumulator) const = 0;
  virtual Out get_result(const Acc& accumulator) const = 0;
  /// For session windows that grow together. `later` is of the later session.
  virtual void merge(const Acc& later, Acc& accumulator) const = 0;
};

/// A value, list element or map entry is gone once `duration` of processing time has passed since
/// it was written. A job may change this and keep its state.
struct StateTtl {
  Duration duration{0};
  bool refresh_on_read = false;
};

namespace detail {

class StateHandle {
 public:
  StateHandle() = default;
  StateHandle(abi::KeyedState& state, abi::KeyedState::Id id) : state_(&state), id_(id) {}

  const void* find(std::string_view map_key = {}) const { return state().find(id_, map_key); }
  void* update() const { return state().update(id_, {}); }
  void* overwrite(std::string_view map_key = {}) const { return state().overwrite(id_, map_key); }
  void erase(std::string_view map_key) const { state().erase(id_, map_key); }
  void clear() const { state().clear(id_); }
  void for_each(const abi::KeyedState::Visitor& visit) const { state().for_each(id_, visit); }

  bool empty() const {
    bool is_empty = true;
    for_each([&](std::string_view, const void*) { return is_empty = false; });
    return is_empty;
  }

 private:
  abi::KeyedState& state() const {
    if (state_ == nullptr) throw std::logic_error("a state was not declared in declare_state()");
    return *state_;
  }

  abi::KeyedState* state_ = nullptr;
  abi::KeyedState::Id id_ = 0;
};

template <typename T>
std::optional<T> copy_of(const void* slot) {
  if (slot == nullptr) return std::nullopt;
  return std::optional<T>(std::in_place, value_at<T>(slot));
}

}  // namespace detail

template <typename T>
class ValueState {
 public:
  std::optional<T> value() const { return detail::copy_of<T>(handle_.find()); }
  void update(T value) { detail::slot_at<T>(handle_.overwrite()).emplace(std::move(value)); }
  void clear() { handle_.clear(); }

 private:
  friend class StateRegistry;

  detail::StateHandle handle_;
};

/// Elements are stored one by one, so add() never reads the list.
template <typename T>
class ListState {
 public:
  void add(T value) { detail::slot_at<T>(handle_.overwrite()).emplace(std::move(value)); }
  void update(const std::vector<T>& values) {
    clear();
    for (const auto& value : values) add(value);
  }
  void clear() { handle_.clear(); }
  bool empty() const { return handle_.empty(); }

  /// Oldest first.
  std::vector<T> get() const {
    std::vector<T> values;
    handle_.for_each([&](std::string_view, const void* slot) {
      values.push_back(detail::value_at<T>(slot));
      return true;
    });
    return values;
  }

 private:
  friend class StateRegistry;

  detail::StateHandle handle_;
};

/// Entries are stored one by one, so get() and put() cost the same in a map of any size.
template <typename K, typename V>
class MapState {
 public:
  std::optional<V> get(const K& key) const { return detail::copy_of<V>(handle_.find(encode(key))); }
  bool contains(const K& key) const { return handle_.find(encode(key)) != nullptr; }
  void put(const K& key, V value) {
    detail::slot_at<V>(handle_.overwrite(encode(key))).emplace(std::move(value));
  }
  void remove(const K& key) { handle_.erase(encode(key)); }
  void clear() { handle_.clear(); }
  bool empty() const { return handle_.empty(); }

  /// In the order of the keys' encodings, which is not that of the keys.
  std::vector<std::pair<K, V>> entries() const {
    std::vector<std::pair<K, V>> all;
    handle_.for_each([&](std::string_view key, const void* slot) {
      all.emplace_back(decode<K>(key), detail::value_at<V>(slot));
      return true;
    });
    return all;
  }

 private:
  friend class StateRegistry;

  detail::StateHandle handle_;
};

template <typename In, typename Out>
class AggregatingState {
 public:
  void add(const In& value) {
    void* const slot = handle_.update();
    add_(value, slot);
  }
  std::optional<Out> get() const {
    const void* const slot = handle_.find();
    if (slot == nullptr) return std::nullopt;
    return std::optional<Out>(std::in_place, result_(slot));
  }
  void clear() { handle_.clear(); }

 private:
  friend class StateRegistry;

  detail::StateHandle handle_;
  std::function<void(const In&, void*)> add_;
  std::function<Out(const void*)> result_;
};

/// Where a keyed function declares its states. Checkpoints know them by their names.
class StateRegistry {
 public:
  using Ttl = std::optional<StateTtl>;

  explicit StateRegistry(abi::KeyedState& state) : state_(state) {}

  template <typename T>
  ValueState<T> value(std::string_view name, Ttl ttl = {}) {
    return declare<ValueState<T>, T>(abi::StateKind::kValue, name, ttl);
  }

  template <typename T>
  ListState<T> list(std::string_view name, Ttl ttl = {}) {
    return declare<ListState<T>, T>(abi::StateKind::kList, name, ttl);
  }

  template <typename K, typename V>
  MapState<K, V> map(std::string_view name, Ttl ttl = {}) {
    return declare<MapState<K, V>, V>(abi::StateKind::kMap, name, ttl, &detail::type_of<K>());
  }

  /// `function` is of a class that derives from AggregateFunction.
  template <typename F>
  auto aggregating(std::string_view name, const F& function, Ttl ttl = {}) {
    using In = typename F::Input;
    using Acc = typename F::Accumulator;
    auto state = declare<AggregatingState<In, typename F::Output>, Acc>(
        abi::StateKind::kAggregating, name, ttl);
    state.add_ = [function](const In& value, void* slot) {
      std::optional<Acc>& accumulator = detail::slot_at<Acc>(slot);
      if (!accumulator) accumulator.emplace(function.create_accumulator());
      function.add(value, *accumulator);
    };
    state.result_ = [function](const void* slot) {
      return function.get_result(detail::value_at<Acc>(slot));
    };
    return state;
  }

 private:
  template <typename State, typename T>
  State declare(abi::StateKind kind, std::string_view name, Ttl ttl,
                const abi::Type* map_key = nullptr) {
    std::optional<std::int64_t> millis;
    if (ttl) millis = ttl->duration.count();
    State state;
    state.handle_ = {state_, state_.declare(kind, name, detail::type_of<T>(), map_key, millis,
                                            ttl && ttl->refresh_on_read)};
    return state;
  }

  abi::KeyedState& state_;
};

}  // namespace weir::inline v1
