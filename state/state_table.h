#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir {

using StateEntries = std::map<std::string, std::string>;

/// The bytes of a RocksDB table file. `entries` must not be empty.
std::string encode_state_table(const StateEntries& entries);
/// Throws PermanentError with the reason.
StateEntries decode_state_table(std::string_view bytes);

}  // namespace weir
