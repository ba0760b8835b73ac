#include "runtime/jobmanager/restart_policy.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace weir {

std::optional<Duration> RestartPolicy::delay_after_failure(TimePoint now) {
  using Strategy = RestartConfig::Strategy;
  switch (config_.strategy) {
    case Strategy::kNone:
      return std::nullopt;
    case Strategy::kFixedDelay:
      ++failures_;
      break;
    case Strategy::kFailureRate:
      std::erase_if(times_, [&](TimePoint time) { return now - time > config_.window; });
      times_.push_back(now);
      failures_ = std::ssize(times_);
      break;
    case Strategy::kExponentialDelay:
      if (!times_.empty() && now - times_.back() > config_.window) failures_ = 0;
      times_ = {now};
      ++failures_;
      break;
  }
  if (failures_ > config_.attempts) return std::nullopt;
  return config_.strategy == Strategy::kExponentialDelay ? exponential_delay() : config_.delay;
}

Duration RestartPolicy::exponential_delay() {
  const auto least = static_cast<double>(config_.delay.count());
  const double most = std::max(least, static_cast<double>(config_.max_delay.count()));
  const double growth = std::pow(config_.multiplier, static_cast<double>(failures_ - 1));
  const double plain = std::min(most, least * std::min(growth, most));
  const double jitter = std::uniform_real_distribution(-1.0, 1.0)(random_) * config_.jitter;
  return Duration(std::llround(std::clamp(plain * (1 + jitter), least, most)));
}

}  // namespace weir
