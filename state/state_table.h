#pragma once

#include <map>
#include <string>

namespace weir {

using StateEntries = std::map<std::string, std::string>;

/// Writes at least one entry as a RocksDB table file, and syncs it.
void write_state_table(const std::string& path, const StateEntries& entries);

StateEntries read_state_table(const std::string& path);

}  // namespace weir
