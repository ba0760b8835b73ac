#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace weir {

/// A counter that cannot be mixed up with a counter of another kind. Zero means "none yet".
template <typename Tag>
class SequenceId {
 public:
  constexpr SequenceId() = default;
  constexpr explicit SequenceId(std::uint64_t value) : value_(value) {}

  constexpr std::uint64_t value() const { return value_; }
  constexpr SequenceId next() const { return SequenceId(value_ + 1); }
  constexpr auto operator<=>(const SequenceId&) const = default;

 private:
  std::uint64_t value_ = 0;
};

/// One deployment of a job. Every start and restart claims a higher one in checkpoint storage.
using Attempt = SequenceId<struct AttemptTag>;

/// One try at a checkpoint within an attempt. An aborted try uses up its id.
using BarrierId = SequenceId<struct BarrierTag>;

/// A published checkpoint. These have no gaps, which is how a stale writer is noticed.
using CheckpointNumber = SequenceId<struct CheckpointTag>;

/// 128 random bits as 32 hex digits.
std::string random_id();

}  // namespace weir
