#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "runtime/data/batch.h"
#include "runtime/graph/operator.h"
#include "runtime/graph/watermark.h"

namespace weir {

/// The ordered path from one subtask to another, along one edge between chains.
struct ChannelId {
  /// Index into JobExchange::routes().
  std::uint32_t route = 0;
  std::uint32_t writer = 0;
  std::uint32_t reader = 0;
};

/// How far a stream has come in event time.
struct Progress {
  Watermark watermark = kNoWatermark;
  bool is_idle = false;
  /// It is idle only because its input is, and its sibling subtasks have the same input. So when
  /// one of them moves on, this one soon will too, perhaps after emitting windows.
  bool is_idle_with_siblings = false;

  bool operator==(const Progress&) const = default;
};

/// What a writer spends on a channel, and its reader gives back as it takes things out.
struct Credit {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  std::uint64_t ticks = 0;
};

/// What travels along a channel.
struct Element {
  /// Carries nothing but the progress.
  struct Tick {};

  struct Records {
    /// Null until the reader decodes `encoded`, if they come from another process.
    BatchPtr batch;
    std::string encoded;
    /// The credit that they cost.
    std::size_t count = 0;
    std::size_t bytes = 0;
    /// How many of them the reader has taken.
    std::size_t taken = 0;
  };

  struct Cut {
    Barrier barrier;
    /// The job is stopping. The order to stop may reach the reader later than this does.
    bool follows_stop = false;
  };

  /// No more records follow, though barriers do.
  struct End {};

  using Content = std::variant<Tick, Records, Cut, End>;

  ChannelId channel;
  /// The writer's, just before it wrote the content. So watermarks need no room of their own.
  Progress progress;
  Content content;
};

}  // namespace weir
