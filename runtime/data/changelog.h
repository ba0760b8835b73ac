#pragma once

#include <cstdint>

namespace weir {

/// What a row does to the table that its stream describes.
enum class RowKind : std::uint8_t {
  kInsert,        ///< +I
  kUpdateBefore,  ///< -U
  kUpdateAfter,   ///< +U
  kDelete,        ///< -D
};

/// Which row kinds a stream may carry, or a sink can take. Each mode includes those before it.
enum class ChangelogMode : std::uint8_t {
  kAppend,   ///< +I only.
  kUpsert,   ///< Also +U and -D, by key.
  kRetract,  ///< Also -U.
};

}  // namespace weir
