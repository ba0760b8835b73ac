#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace weir {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;

/// Wall-clock milliseconds since the Unix epoch.
std::int64_t epoch_millis_now();

/// "250 ms", "1.5 s", "10 min".
std::string to_text(Duration duration);

}  // namespace weir
