#pragma once

#include <cstdint>

namespace weir {

/// What a table's source, and the expressions over its rows, do with a row that they cannot handle.
enum class BadRowPolicy : std::uint8_t { kFail, kSkip, kDeadLetter };

}  // namespace weir
