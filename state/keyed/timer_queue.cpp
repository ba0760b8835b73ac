#include "state/keyed/timer_queue.h"

#include <limits>
#include <utility>

namespace weir::keyed {
namespace {

constexpr std::size_t kPageTimers = 256;

}  // namespace

TimerQueue::TimerQueue(StoreCore& core, TimeDomain domain) : core_(core), domain_(domain) {
  if (!core.database.was_written()) return;
  unread_from_.emplace(TimerName{.time = std::numeric_limits<std::int64_t>::min()});
}

void TimerQueue::set(std::int64_t time, const StateKey& key) {
  const TimerName name = name_timer(time, key, name_bytes_);
  if (inbox_.add(name)) file_bin(TimerInbox::bin(time));
}

void TimerQueue::file_bin(std::int64_t bin) {
  inbox_.empty_bin(bin, [this](const TimerName& name) { file(name); });
}

void TimerQueue::file(const TimerName& name) {
  const auto [timer, is_new] = cached_.insert(name);
  if (!is_new) return;
  const std::optional<CachedTimer> erased = erased_.take(name);
  if (erased) subtract_bytes(*erased);
  timer->generation = core_.current;
  timer->may_be_stored = erased || is_unread(name);
  add_bytes(*timer);
}

void TimerQueue::erase(std::int64_t time, const StateKey& key) {
  file_bin(TimerInbox::bin(time));
  const TimerName name = name_timer(time, key, name_bytes_);
  if (const std::optional<CachedTimer> timer = cached_.take(name)) {
    subtract_bytes(*timer);
    if (timer->may_be_stored) mark_erased(name);
  } else if (is_unread(name)) {
    mark_erased(name);
  }
}

std::optional<std::int64_t> TimerQueue::earliest() {
  // The next bin too, so that pop_due() can look ahead.
  while (const std::optional<std::int64_t> bin = inbox_.first_bin()) {
    if (!cached_.empty() && *bin - 1 > TimerInbox::bin(cached_.after(0)->name().time)) break;
    file_bin(*bin);
  }
  while (unread_from_ && (cached_.empty() || is_unread(*cached_.after(0)))) load_page();
  if (cached_.empty()) return std::nullopt;
  return cached_.after(0)->name().time;
}

std::optional<Timer> TimerQueue::pop_due(std::int64_t limit) {
  const std::optional<std::int64_t> time = earliest();
  if (!time || *time > limit) return std::nullopt;
  prefetch_state(limit);
  const CachedTimer timer = cached_.take_first();
  note_firing(timer);
  const StateKey key = key_of_timer(timer);
  return Timer{*time, std::string(key.key()), std::string(key.scope())};
}

/// Nearly every timer goes on to use its key's state, which has been cold since it was set.
void TimerQueue::prefetch_state(std::int64_t limit) const {
  const CachedTimer* const coming = cached_.after(Cache::kPrefetchLead);
  if (coming == nullptr || coming->name().time > limit) return;
  const StateKey key = key_of_timer(*coming);
  for (const Table* table : core_.tables) {
    if (!table->was_used() || (table->is_scoped() && key.scope().empty())) continue;
    core_.cache.prefetch(*table, table->is_scoped() ? key : key.in({}));
    if (table->has_content()) core_.cache.prefetch_contents();
  }
}

void TimerQueue::write_back(Changes& changes) {
  while (const std::optional<std::int64_t> bin = inbox_.first_bin()) file_bin(*bin);
  if (const std::optional<CachedTimer> fired = std::exchange(fired_through_, std::nullopt)) {
    ByteBuffer end;
    append_timer_key(end, domain_, *fired);
    end.push_back('\0');
    changes.erase_range({timer_prefix(domain_), std::string(end.view())});
  }
  if (std::exchange(dirty_bytes_, 0) == 0) return;
  const auto key_writer = [this](const CachedTimer& timer) {
    return [this, &timer](ByteBuffer& out) { append_timer_key(out, domain_, timer); };
  };
  cached_.for_each([&](CachedTimer& timer) {
    if (timer.generation != core_.current) return;
    changes.put(key_writer(timer), [](ByteBuffer&) {});
    timer.may_be_stored = true;
  });
  erased_.for_each([&](const CachedTimer& timer) {
    if (timer.generation == core_.current) changes.erase(key_writer(timer));
  });
}

void TimerQueue::on_landed() {
  has_evicted_all_ = false;
  erased_.erase_from_end(
      [this](const CachedTimer& timer) {
        if (timer.generation > core_.landed) return false;
        subtract_bytes(timer);
        return true;
      },
      [] { return true; });
}

void TimerQueue::evict(std::size_t target) {
  if (has_evicted_all_) return;
  cached_.erase_from_end(
      [this](const CachedTimer& timer) {
        if (timer.generation > core_.landed) return false;
        if (!is_unread(timer)) unread_from_.emplace(timer.name());
        subtract_bytes(timer);
        return true;
      },
      [&] { return bytes() > target; });
  has_evicted_all_ = bytes() > target;
}

void TimerQueue::load_page() {
  ByteBuffer from;
  append_timer_key(from, domain_, *unread_from_);
  std::optional<CachedTimer> next;
  std::size_t rows = 0;
  core_.database.scan(from.view(), [&](std::string_view key, std::string_view /*value*/) {
    const TimerName name = parse_timer_key(key);
    if (++rows > kPageTimers) {
      next.emplace(name);
      return false;
    }
    if (erased_.contains(name)) return true;
    if (const auto [timer, is_new] = cached_.insert(name); is_new) {
      timer->may_be_stored = true;
      add_bytes(*timer);
    }
    return true;
  });
  unread_from_ = std::move(next);
}

void TimerQueue::note_firing(const CachedTimer& timer) {
  subtract_bytes(timer);
  if (timer.may_be_stored && !(fired_through_ && timer.name() < fired_through_->name())) {
    fired_through_.emplace(timer.name());
  }
}

void TimerQueue::mark_erased(const TimerName& name) {
  const auto [erased, is_new] = erased_.insert(name);
  if (!is_new) return;
  erased->generation = core_.current;
  add_bytes(*erased);
}

void TimerQueue::add_bytes(const CachedTimer& timer) {
  bytes_ += timer.bytes();
  if (timer.generation == core_.current) dirty_bytes_ += timer.bytes();
}

void TimerQueue::subtract_bytes(const CachedTimer& timer) {
  bytes_ -= timer.bytes();
  if (timer.generation == core_.current) dirty_bytes_ -= timer.bytes();
}

}  // namespace weir::keyed
