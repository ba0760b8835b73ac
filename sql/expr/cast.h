#pragma once

#include <cstdint>

#include "sql/expr/expression.h"
#include "sql/expr/session.h"

namespace weir::sql {

enum class OnFailure : std::uint8_t {
  kFail,  ///< CAST
  kNull,  ///< TRY_CAST
};

/// `value` as type `to`, by Flink's rules. Throws ExpressionError if there is no such cast.
ExprPtr cast(const ExprPtr& value, DataType to, const Session& session,
             OnFailure on_failure = OnFailure::kFail);

/// A cast that the user did not write. Text and bytes keep their length whatever `to` says, and a
/// literal that cannot be converted is an ExpressionError.
ExprPtr coerce(const ExprPtr& value, DataType to, const Session& session);

}  // namespace weir::sql
