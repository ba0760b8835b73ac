#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_buffer.h"
#include "state/keyed/states.h"

/// How state and timers are laid out as RocksDB rows. docs/checkpoint-format.md is the
/// specification, so none of this may change without a new version there.
namespace weir::keyed {

/// Stands for a state's name in its rows.
using StateId = std::uint32_t;

StateId state_id_of(std::string_view name);

/// A value's row has this key. The rows of a list or a map start with it, and no others do.
void append_state_prefix(ByteBuffer& out, StateId state, KeyGroup group, std::string_view key,
                         std::string_view scope);
/// The length of the state prefix that `row_key` starts with; none for a timer.
std::optional<std::size_t> state_prefix_size(std::string_view row_key);
/// None for a timer.
std::optional<StateId> state_of_row(std::string_view row_key);

/// All state of `group` and higher ones sorts from here on. All timers follow kKeyGroups.
std::string group_start(std::size_t group);
/// The least key after all that start with `prefix`, which a state or a timer must start with.
std::string end_of_prefix(std::string_view prefix);

/// The map key under which a list keeps an element.
std::string list_position(std::uint64_t sequence);

/// The value of a state's row.
struct StoredValue {
  std::int64_t written_at = 0;
  std::string_view object;
};

void append_written_at(ByteBuffer& out, std::int64_t written_at);
/// Throws PermanentError.
StoredValue parse_stored_value(std::string_view row_value);

inline bool has_expired(std::int64_t written_at, Duration ttl, std::int64_t now) {
  return now - written_at >= ttl.count();
}

std::string timer_prefix(TimeDomain domain);

/// Sorts as the timer's row key does.
struct TimerName {
  std::int64_t time = 0;
  KeyGroup group = 0;
  /// The sized key, and the scope.
  std::string_view rest;

  auto operator<=>(const TimerName&) const = default;
};

/// The name refers to `bytes`, whose content it replaces.
TimerName name_timer(std::int64_t time, const StateKey& key, ByteBuffer& bytes);
void append_timer_key(ByteBuffer& out, TimeDomain domain, const TimerName& name);
/// These refer to the bytes of their argument, and throw PermanentError.
TimerName parse_timer_key(std::string_view row_key);
StateKey key_of_timer(const TimerName& name);

}  // namespace weir::keyed
