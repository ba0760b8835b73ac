#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/hash.h"

/// How keys are dealt to subtasks. Checkpoints depend on all of this, so it never changes.
namespace weir {

using KeyGroup = std::uint16_t;

inline constexpr std::size_t kKeyGroups = 32768;

inline KeyGroup key_group_of(std::string_view key) {
  return static_cast<KeyGroup>(checksum(key) % kKeyGroups);
}

inline std::size_t owner_of(KeyGroup group, std::size_t parallelism) {
  return group * parallelism / kKeyGroups;
}

/// From `begin` up to but not including `end`.
struct KeyGroupRange {
  std::size_t begin = 0;
  std::size_t end = kKeyGroups;

  bool operator==(const KeyGroupRange&) const = default;
};

inline KeyGroupRange key_groups_of(std::size_t subtask, std::size_t parallelism) {
  const auto first_of = [&](std::size_t owner) {
    return (owner * kKeyGroups + parallelism - 1) / parallelism;
  };
  return {first_of(subtask), first_of(subtask + 1)};
}

}  // namespace weir
