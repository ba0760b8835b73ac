#include "base/time.h"

#include <fmt/format.h>

namespace weir {

std::int64_t epoch_millis_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Duration>(now).count();
}

std::string to_text(Duration duration) {
  const std::int64_t millis = duration.count();
  if (millis < 1000) return fmt::format("{} ms", millis);
  if (millis % 60'000 == 0) return fmt::format("{} min", millis / 60'000);
  if (millis % 1000 == 0) return fmt::format("{} s", millis / 1000);
  return fmt::format("{:.1f} s", static_cast<double>(millis) / 1000);
}

}  // namespace weir
