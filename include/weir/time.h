#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weir/detail/abi.h"
#include "weir/detail/records.h"

/// Timestamps, watermarks and windows.
namespace weir::inline v1 {

/// Milliseconds since the Unix epoch.
using Timestamp = std::int64_t;
using Duration = std::chrono::milliseconds;

/// The timestamp of a record that has none, and the watermark before the first.
inline constexpr Timestamp kNoTimestamp = abi::kNoTimestamp;

/// kEventTime or kProcessingTime.
using TimeDomain = abi::TimeDomain;

/// How records get their event time, and how far behind it the watermark stays.
template <typename T>
class WatermarkStrategy {
 public:
  /// A record may be up to `delay` older than the newest before it without being late.
  static WatermarkStrategy for_bounded_out_of_orderness(Duration delay) {
    return WatermarkStrategy(delay);
  }
  static WatermarkStrategy for_monotonous_timestamps() { return WatermarkStrategy(Duration(0)); }
  /// Only the end of input moves event time.
  static WatermarkStrategy no_watermarks() { return WatermarkStrategy(std::nullopt); }

  /// `assign` is a `Timestamp(const T&)` or a field. Subtasks share it. Without one, records keep
  /// the timestamps that they have, such as Kafka's.
  template <typename F>
  [[nodiscard]] WatermarkStrategy with_timestamp_assigner(F assign) const {
    static_assert(std::is_invocable_r_v<Timestamp, const F&, const T&>,
                  "a timestamp assigner is a Timestamp(const T&) that is not mutable");
    WatermarkStrategy strategy = *this;
    strategy.assigner_ = std::make_shared<Assigner<F>>(std::move(assign));
    return strategy;
  }

  /// A partition, split or subtask that has had nothing to read for `timeout` stops holding event
  /// time back, until its next record.
  [[nodiscard]] WatermarkStrategy with_idleness(Duration timeout) const {
    WatermarkStrategy strategy = *this;
    strategy.idleness_ = timeout;
    return strategy;
  }

 private:
  friend class Environment;
  template <typename>
  friend class DataStream;

  template <typename F>
  class Assigner final : public abi::TimestampAssigner {
   public:
    explicit Assigner(F assign) : assign_(std::move(assign)) {}

    void assign(abi::Records& records) const override {
      const auto& values = detail::values_of<T>(records);
      for (std::size_t i = 0; i < values.size(); ++i) {
        records.timestamps[i] = std::invoke(assign_, values[i]);
      }
    }

   private:
    F assign_;
  };

  explicit WatermarkStrategy(std::optional<Duration> delay) : delay_(delay) {}

  void describe(abi::Graph& graph, abi::NodeId node) const {
    if (delay_) graph.set_option(node, "watermark delay", std::to_string(delay_->count()));
    if (idleness_) graph.set_option(node, "idleness", std::to_string(idleness_->count()));
    if (assigner_) graph.set_timestamp_assigner(node, assigner_);
  }

  std::optional<Duration> delay_;
  std::optional<Duration> idleness_;
  std::shared_ptr<const abi::TimestampAssigner> assigner_;
};

/// From `start` up to but not including `end`.
struct TimeWindow {
  Timestamp start = 0;
  Timestamp end = 0;

  bool operator==(const TimeWindow&) const = default;
};

/// Says which windows a record belongs to. The six classes below make one.
class WindowAssigner {
 private:
  template <TimeDomain>
  friend struct TumblingWindows;
  template <TimeDomain>
  friend struct SlidingWindows;
  template <TimeDomain>
  friend struct SessionWindows;
  template <typename, typename>
  friend class WindowedStream;

  WindowAssigner(std::string_view shape, TimeDomain domain, Duration size, Duration slide,
                 Duration offset)
      : shape_(shape), domain_(domain), size_(size), slide_(slide), offset_(offset) {}

  void describe(abi::Graph& graph, abi::NodeId node) const {
    graph.set_option(node, "window", shape_);
    graph.set_option(node, "time", domain_ == TimeDomain::kEventTime ? "event" : "processing");
    graph.set_option(node, "window size", std::to_string(size_.count()));
    graph.set_option(node, "window slide", std::to_string(slide_.count()));
    graph.set_option(node, "window offset", std::to_string(offset_.count()));
  }

  std::string_view shape_;
  TimeDomain domain_;
  Duration size_;
  Duration slide_;
  Duration offset_;
};

template <TimeDomain Domain>
struct TumblingWindows {
  /// Windows start at the epoch plus `offset`, and every `size` before and after.
  static WindowAssigner of(Duration size, Duration offset = Duration(0)) {
    return {"tumbling", Domain, size, size, offset};
  }
};

template <TimeDomain Domain>
struct SlidingWindows {
  static WindowAssigner of(Duration size, Duration slide, Duration offset = Duration(0)) {
    return {"sliding", Domain, size, slide, offset};
  }
};

template <TimeDomain Domain>
struct SessionWindows {
  /// A key's session ends `gap` after its last record.
  static WindowAssigner with_gap(Duration gap) {
    return {"session", Domain, gap, gap, Duration(0)};
  }
};

using TumblingEventTimeWindows = TumblingWindows<TimeDomain::kEventTime>;
using TumblingProcessingTimeWindows = TumblingWindows<TimeDomain::kProcessingTime>;
using SlidingEventTimeWindows = SlidingWindows<TimeDomain::kEventTime>;
using SlidingProcessingTimeWindows = SlidingWindows<TimeDomain::kProcessingTime>;
using EventTimeSessionWindows = SessionWindows<TimeDomain::kEventTime>;
using ProcessingTimeSessionWindows = SessionWindows<TimeDomain::kProcessingTime>;

}  // namespace weir::inline v1
