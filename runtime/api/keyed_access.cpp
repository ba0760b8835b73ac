#include "runtime/api/keyed_access.h"

#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/api/keyed_input.h"

namespace weir::api {

abi::KeyedState::Id KeyedAccess::declare(abi::StateKind kind, std::string_view name,
                                         const abi::Type& type, const abi::Type* map_key_type,
                                         std::optional<std::int64_t> ttl_millis,
                                         bool reads_refresh_ttl) {
  constexpr std::array kKinds = {"value", "list", "map", "aggregating"};
  if (name.empty()) throw std::invalid_argument("a state needs a name");
  if (ttl_millis && *ttl_millis <= 0) {
    throw std::invalid_argument(fmt::format("the TTL of state {} must be above 0", quote(name)));
  }
  StateSpec spec{
      .name = std::string(name),
      .signature = fmt::format("{}<{}{}>", kKinds.at(std::to_underlying(kind)),
                               map_key_type != nullptr ? map_key_type->signature() + ", " : "",
                               type.signature()),
      .type = make_state_type(type),
      .reads_refresh_ttl = reads_refresh_ttl};
  if (ttl_millis) spec.ttl = Duration(*ttl_millis);
  if (!signatures_.emplace(spec.name, spec.signature).second) {
    throw std::invalid_argument(fmt::format("state {} is declared twice", quote(name)));
  }

  State& state = states_.emplace_back();
  if (store_ != nullptr) {
    host_->serve([&] {
      if (kind == abi::StateKind::kList) {
        state.list = &store_->list_state(spec);
      } else if (kind == abi::StateKind::kMap) {
        state.map = &store_->map_state(spec);
      } else {
        state.value = &store_->value_state(spec);
      }
    });
  }
  return static_cast<Id>(states_.size() - 1);
}

const StateKey& KeyedAccess::selected() const {
  if (key_ == nullptr) [[unlikely]] {
    throw std::logic_error("keyed state can be used only while a record or a timer is processed");
  }
  return *key_;
}

template <typename Work>
decltype(auto) KeyedAccess::with(Id state, Work work) {
  const StateKey& key = selected();
  return host_->serve([&] { return work(states_[state], key); });
}

const void* KeyedAccess::find(Id state, std::string_view map_key) {
  return with(state, [&](const State& it, const StateKey& key) {
    return it.map != nullptr ? it.map->find(key, map_key) : it.value->find(key);
  });
}

void* KeyedAccess::update(Id state, std::string_view map_key) {
  return with(state, [&](const State& it, const StateKey& key) {
    return (it.map != nullptr ? it.map->update(key, map_key) : it.value->update(key)).object;
  });
}

void* KeyedAccess::overwrite(Id state, std::string_view map_key) {
  return with(state, [&](const State& it, const StateKey& key) {
    if (it.list != nullptr) return it.list->append(key);
    return it.map != nullptr ? it.map->overwrite(key, map_key) : it.value->overwrite(key);
  });
}

void KeyedAccess::erase(Id state, std::string_view map_key) {
  with(state, [&](const State& it, const StateKey& key) { it.map->erase(key, map_key); });
}

void KeyedAccess::clear(Id state) {
  with(state, [&](const State& it, const StateKey& key) {
    if (it.value != nullptr) it.value->erase(key);
    if (it.list != nullptr) it.list->clear(key);
    if (it.map != nullptr) it.map->clear(key);
  });
}

void KeyedAccess::for_each(Id state, const Visitor& visit) {
  with(state, [&](const State& it, const StateKey& key) {
    if (it.map != nullptr) return it.map->for_each(key, visit);
    it.list->for_each(key, [&](const void* slot) { return visit({}, slot); });
  });
}

Timers& KeyedAccess::timers(abi::TimeDomain domain) const {
  return store_->timers(domain == abi::TimeDomain::kEventTime ? TimeDomain::kEvent
                                                              : TimeDomain::kProcessing);
}

void KeyedAccess::set_timer(abi::TimeDomain domain, std::int64_t time) {
  const StateKey& key = selected();
  host_->serve([&] { timers(domain).set(time, key); });
}

void KeyedAccess::erase_timer(abi::TimeDomain domain, std::int64_t time) {
  const StateKey& key = selected();
  host_->serve([&] { timers(domain).erase(time, key); });
}

}  // namespace weir::api
