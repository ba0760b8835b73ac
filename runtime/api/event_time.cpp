#include "runtime/api/event_time.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

using namespace std::chrono_literals;

std::optional<Duration> duration_of(const NodeSpec& spec, std::string_view key, Duration least) {
  constexpr Duration kLongest = std::chrono::years(100);
  const std::optional<std::int64_t> millis = spec.number(key);
  if (!millis) return std::nullopt;
  if (Duration(*millis) >= least && Duration(*millis) <= kLongest) return Duration(*millis);
  throw UsageError(fmt::format("its {} must be from {} ms to 100 years, not {} ms", key,
                               least.count(), *millis));
}

}  // namespace

EventTime::EventTime(const NodeSpec& spec)
    : assigner_(spec.timestamps),
      delay_(duration_of(spec, "watermark delay", 0ms)),
      idle_timeout_(duration_of(spec, "idleness", 1ms)) {}

Watermark EventTime::stamp(abi::Records& records) const {
  if (assigner_) call_user_code("in its timestamp assigner: ", [&] { assigner_->assign(records); });
  if (!delay_ || records.timestamps.empty()) return kNoWatermark;
  const auto [oldest, newest] = std::ranges::minmax(records.timestamps);
  if (oldest == abi::kNoTimestamp) {
    throw PermanentError(
        "a record has no timestamp to make watermarks "
        "from; see WatermarkStrategy::with_timestamp_assigner");
  }
  const std::int64_t behind = delay_->count() + 1;
  return std::max(newest, kNoWatermark + behind) - behind;
}

std::string EventTime::to_string() const {
  if (!delay_) return "no watermarks";
  return fmt::format("watermarks {} behind{}", to_text(*delay_),
                     idle_timeout_ ? ", idle after " + to_text(*idle_timeout_) : "");
}

}  // namespace weir::api
