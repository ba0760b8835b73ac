#pragma once

#include <memory>
#include <optional>

#include "base/time.h"
#include "runtime/graph/edge.h"
#include "runtime/graph/operator.h"

// Turn one kind of changelog into another. `keys` makes the key that upserts go by. The keyed ones
// need their input hashed with it, and forget a key once `ttl` has passed since it last changed.

namespace weir::sql {

/// Upserts to retractions. It keeps the row of each key, so that an update or a delete can take the
/// whole of it back. An upsert that changes nothing, and a delete of no row, are dropped.
std::shared_ptr<const OperatorFactory> make_normalize_factory(
    std::shared_ptr<const KeyEncoder> keys, std::optional<Duration> ttl);

/// Retractions to upserts, where several rows may stand under one key at a time. It keeps them all,
/// and shows the newest.
std::shared_ptr<const OperatorFactory> make_materialize_factory(
    std::shared_ptr<const KeyEncoder> keys, std::optional<Duration> ttl);

/// Retractions to upserts, where at most one row stands under a key. It keeps no state: a -U that
/// its +U follows is dropped, and any other becomes a delete.
std::shared_ptr<const OperatorFactory> make_upsert_factory(std::shared_ptr<const KeyEncoder> keys);

}  // namespace weir::sql
