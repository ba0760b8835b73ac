#include "base/kill_point.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace weir {
namespace {

/// In the order of KillPoint.
constexpr auto kNames = std::to_array<std::string_view>({
    "checkpoint.before-publish",
    "checkpoint.after-publish",
    "sink.before-commit",
    "sink.after-commit",
    "recovery.after-fence",
    "recovery.during-replay",
    "recovery.before-deploy",
});

std::optional<KillPoint> armed_point;
std::atomic<std::int64_t> passes_left;

}  // namespace

void arm_kill_point(std::string_view setting) {
  const std::size_t colon = setting.find(':');
  const std::string_view name = setting.substr(0, colon);
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    const std::vector<std::string> names(kNames.begin(), kNames.end());
    throw UsageError(fmt::format("WEIR_KILL_AT must name one of {}, not {}{}",
                                 fmt::join(names, ", "), quote(name), did_you_mean(name, names)));
  }
  const std::optional<std::int64_t> count =
      colon == std::string_view::npos ? 1 : parse_integer(setting.substr(colon + 1));
  if (!count || *count < 1) {
    throw UsageError("WEIR_KILL_AT needs a count of 1 or more after the colon, not " +
                     quote(setting.substr(colon + 1)));
  }
  armed_point = static_cast<KillPoint>(found - kNames.begin());
  passes_left = *count;
}

void pass_kill_point(KillPoint point) {
  if (armed_point != point || --passes_left != 0) return;
  log::warn(
      fmt::format("WEIR_KILL_AT: killing this process at {}", kNames[std::to_underlying(point)]));
  (void)std::raise(SIGKILL);
}

}  // namespace weir
