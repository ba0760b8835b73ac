#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "state/keyed/cache.h"
#include "state/keyed/database.h"
#include "state/keyed/states.h"

namespace weir::keyed {

/// Counts write-backs. A change belongs to the one that will carry it to the database.
using Generation = std::uint64_t;

/// What the states and timers of one store share. The store keeps it up to date.
struct StoreCore {
  Cache& cache;
  Database& database;
  std::int64_t now = 0;
  /// Of the changes that are made now.
  Generation current = 1;
  /// Changes up to this one are in the database.
  Generation landed = 0;
  /// Beyond this many bytes, a list or a map is no longer kept whole in memory.
  std::size_t large_collection = 0;
  /// Higher than the position of any element of any list.
  std::uint64_t next_list_position = 0;
  /// All that are declared.
  std::vector<const Table*> tables;
};

/// Each of these is also the ValueState, ListState or MapState that its name says. `is_new` means
/// that the database has nothing of the state.
std::unique_ptr<Table> make_value_table(StoreCore& core, const StateSpec& spec, bool is_new);
std::unique_ptr<Table> make_list_table(StoreCore& core, const StateSpec& spec, bool is_new);
std::unique_ptr<Table> make_map_table(StoreCore& core, const StateSpec& spec, bool is_new);

}  // namespace weir::keyed
