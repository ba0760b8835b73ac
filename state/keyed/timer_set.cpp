#include "state/keyed/timer_set.h"

#include <iterator>

namespace weir::keyed {
namespace {

constexpr std::ptrdiff_t kLongestRun = 32;

template <typename Run>
auto place_in(Run& run, const TimerName& name) {
  return std::ranges::partition_point(
      run, [&](const CachedTimer& timer) { return timer.name() < name; });
}

}  // namespace

CachedTimer::CachedTimer(const TimerName& name)
    : group_(name.group),
      rest_size_(static_cast<std::uint32_t>(name.rest.size())),
      time_(name.time) {
  if (rest_size_ > short_rest_.size())
    long_rest_ = std::make_unique_for_overwrite<char[]>(rest_size_);
  name.rest.copy(long_rest_ ? long_rest_.get() : short_rest_.data(), rest_size_);
}

bool TimerSet::contains(const TimerName& name) const {
  const auto place = runs_.upper_bound(name);
  const Run& run = place == runs_.end() ? last_ : place->second;
  const auto timer = place_in(run, name);
  return timer != run.end() && timer->name() == name;
}

const CachedTimer* TimerSet::after(std::size_t count) const {
  for (const auto& [bound, run] : runs_) {
    if (count < run.size()) return &run[count];
    count -= run.size();
  }
  return count < last_.size() ? &last_[count] : nullptr;
}

std::pair<CachedTimer*, bool> TimerSet::insert(const TimerName& name) {
  // Timers are often set, and always fire, in order.
  const bool is_last = !last_.empty() && last_.back().name() < name;
  const auto place = is_last ? runs_.end() : runs_.upper_bound(name);
  Run& run = run_at(place);
  const auto next = is_last ? run.end() : place_in(run, name);
  if (next != run.end() && next->name() == name) return {&*next, false};
  if (std::ssize(run) < kLongestRun) return {&*run.emplace(next, name), true};

  const auto cut = is_last ? run.end() : run.begin() + (kLongestRun / 2);
  Run lower;
  lower.reserve(kLongestRun);
  std::move(run.begin(), cut, std::back_inserter(lower));
  run.erase(run.begin(), cut);
  runs_.emplace_hint(place, is_last ? name : run.front().name(), std::move(lower));
  return insert(name);
}

std::optional<CachedTimer> TimerSet::take(const TimerName& name) {
  if (!last_.empty() && last_.back().name() < name) return std::nullopt;
  const auto place = runs_.upper_bound(name);
  Run& run = run_at(place);
  const auto timer = place_in(run, name);
  if (timer == run.end() || timer->name() != name) return std::nullopt;
  return remove(place, timer);
}

CachedTimer TimerSet::take_first() { return remove(runs_.begin(), run_at(runs_.begin()).begin()); }

CachedTimer TimerSet::remove(Runs::iterator place, Run::iterator timer) {
  CachedTimer taken = std::move(*timer);
  run_at(place).erase(timer);
  if (place != runs_.end()) tidy(place);
  return taken;
}

TimerSet::Runs::iterator TimerSet::tidy(Runs::iterator place) {
  Run& run = place->second;
  if (run.empty()) return runs_.erase(place);
  // The first is being emptied anyway.
  if (place != runs_.begin() && run.size() * 4 <= run.capacity()) run.shrink_to_fit();
  return place;
}

}  // namespace weir::keyed
