#include "runtime/api/window_rule.h"

#include <fmt/format.h>

#include "base/error.h"

namespace weir::api {
namespace {

constexpr std::int64_t kMostWindowsOfRecord = 100'000;

}  // namespace

WindowRule WindowRule::of(const NodeSpec& spec) {
  const WindowRule rule{
      .has_sessions = spec.option("window") == "session",
      .domain = spec.option("time") == "event" ? TimeDomain::kEvent : TimeDomain::kProcessing,
      .size = spec.number("window size").value_or(0),
      .slide = spec.number("window slide").value_or(0),
      .offset = spec.number("window offset").value_or(0)};
  for (const std::int64_t length : {rule.size, rule.slide}) {
    if (length > 0 && length <= kFarthestTime) continue;
    throw UsageError(fmt::format(
        "a window's size, slide or gap must be from 1 ms to 2^60 ms, not {} ms", length));
  }
  if (rule.offset <= -rule.slide || rule.offset >= rule.slide) {
    throw UsageError(fmt::format("a window's offset must be less than {} ms either way, not {} ms",
                                 rule.slide, rule.offset));
  }
  if (rule.size / rule.slide > kMostWindowsOfRecord) {
    throw UsageError(fmt::format("each record would be in {} windows, and the limit is {}",
                                 rule.size / rule.slide, kMostWindowsOfRecord));
  }
  return rule;
}

std::string WindowRule::to_string() const {
  const char* time = domain == TimeDomain::kEvent ? "event" : "processing";
  if (has_sessions) return fmt::format("{}-time sessions with a gap of {} ms", time, size);
  return fmt::format("{}-time windows of {} ms{}{}", time, size,
                     slide == size ? "" : fmt::format(" every {} ms", slide),
                     offset == 0 ? "" : fmt::format(", offset by {} ms", offset));
}

}  // namespace weir::api
