#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/api/function_host.h"
#include "state/keyed/keyed_store.h"
#include "weir/detail/abi.h"

namespace weir::api {

/// A keyed function's way to its state and timers.
class KeyedAccess final : public abi::KeyedState {
 public:
  /// For planning: it only takes down what is declared.
  KeyedAccess() = default;
  /// The references must outlive it.
  KeyedAccess(KeyedStore& store, FunctionHost& host) : store_(&store), host_(&host) {}

  /// What each declared state holds, by name.
  const std::map<std::string, std::string>& signatures() const { return signatures_; }
  /// Null between records and timers. The key must last until the next call.
  void select(const StateKey* key) { key_ = key; }

  Id declare(abi::StateKind kind, std::string_view name, const abi::Type& type,
             const abi::Type* map_key_type, std::optional<std::int64_t> ttl_millis,
             bool reads_refresh_ttl) override;
  std::string_view key() override { return selected().key(); }
  const void* find(Id state, std::string_view map_key) override;
  void* update(Id state, std::string_view map_key) override;
  void* overwrite(Id state, std::string_view map_key) override;
  void erase(Id state, std::string_view map_key) override;
  void clear(Id state) override;
  void for_each(Id state, const Visitor& visit) override;
  void set_timer(abi::TimeDomain domain, std::int64_t time) override;
  void erase_timer(abi::TimeDomain domain, std::int64_t time) override;

 private:
  /// One of the three is set.
  struct State {
    ValueState* value = nullptr;
    ListState* list = nullptr;
    MapState* map = nullptr;
  };

  const StateKey& selected() const;
  template <typename Work>
  decltype(auto) with(Id state, Work work);
  Timers& timers(abi::TimeDomain domain) const;

  KeyedStore* store_ = nullptr;
  FunctionHost* host_ = nullptr;
  std::map<std::string, std::string> signatures_;
  std::vector<State> states_;
  const StateKey* key_ = nullptr;
};

}  // namespace weir::api
