#include "state/keyed/timer_queue.h"

#include <utility>

namespace weir::keyed {
namespace {

constexpr std::size_t kPageTimers = 256;

/// A node of either container, and the string's own block.
std::size_t bytes_of(const std::string& row_key) {
  constexpr std::size_t kNode = 80;
  return kNode + row_key.size() + (2 * kAllocationOverhead);
}

auto key_writer(const std::string& row_key) {
  return [&row_key](ByteBuffer& out) { out.append(row_key); };
}

}  // namespace

TimerQueue::TimerQueue(StoreCore& core, TimeDomain domain) : core_(core), domain_(domain) {
  if (core.database.was_written()) unread_from_ = timer_prefix(domain);
}

void TimerQueue::set(std::int64_t time, const StateKey& key) {
  make_timer_key(row_key_, domain_, time, key);
  const auto [timer, is_new] = cached_.try_emplace(row_key_);
  if (!is_new) return;
  const auto erased = erased_.find(row_key_);
  timer->second = {.generation = core_.current,
                   .may_be_stored = erased != erased_.end() || is_unread(row_key_)};
  add_bytes(row_key_, core_.current);
  if (erased != erased_.end()) {
    subtract_bytes(row_key_, erased->second);
    erased_.erase(erased);
  }
}

void TimerQueue::erase(std::int64_t time, const StateKey& key) {
  make_timer_key(row_key_, domain_, time, key);
  if (const auto timer = cached_.find(row_key_); timer != cached_.end()) {
    remove(timer);
  } else if (is_unread(row_key_)) {
    mark_erased(row_key_);
  }
}

std::optional<std::int64_t> TimerQueue::earliest() {
  while (unread_from_ && (cached_.empty() || is_unread(cached_.begin()->first))) load_page();
  if (cached_.empty()) return std::nullopt;
  return time_of_timer(cached_.begin()->first);
}

std::optional<Timer> TimerQueue::pop_due(std::int64_t limit) {
  const std::optional<std::int64_t> time = earliest();
  if (!time || *time > limit) return std::nullopt;
  Timer timer = parse_timer(cached_.begin()->first);
  remove(cached_.begin());
  return timer;
}

void TimerQueue::write_back(Changes& changes) {
  if (std::exchange(dirty_bytes_, 0) == 0) return;
  for (auto& [row_key, mark] : cached_) {
    if (mark.generation != core_.current) continue;
    changes.put(key_writer(row_key), [](ByteBuffer&) {});
    mark.may_be_stored = true;
  }
  for (const auto& [row_key, generation] : erased_) {
    if (generation == core_.current) changes.erase(key_writer(row_key));
  }
}

void TimerQueue::on_landed() {
  has_evicted_all_ = false;
  std::erase_if(erased_, [this](const auto& erased) {
    if (erased.second > core_.landed) return false;
    subtract_bytes(erased.first, erased.second);
    return true;
  });
}

void TimerQueue::evict(std::size_t target) {
  if (has_evicted_all_) return;
  for (auto timer = cached_.end(); bytes_ > target && timer != cached_.begin();) {
    --timer;
    if (timer->second.generation > core_.landed) continue;
    if (!is_unread(timer->first)) unread_from_ = timer->first;
    subtract_bytes(timer->first, timer->second.generation);
    timer = cached_.erase(timer);
  }
  has_evicted_all_ = bytes_ > target;
}

void TimerQueue::load_page() {
  std::optional<std::string> next;
  std::size_t rows = 0;
  core_.database.scan(*unread_from_, [&](std::string_view key, std::string_view /*value*/) {
    row_key_ = key;
    if (++rows > kPageTimers) {
      next = row_key_;
      return false;
    }
    if (!erased_.contains(row_key_) &&
        cached_.try_emplace(row_key_, Mark{.may_be_stored = true}).second) {
      add_bytes(row_key_, 0);
    }
    return true;
  });
  unread_from_ = std::move(next);
}

void TimerQueue::remove(Cached::iterator timer) {
  auto node = cached_.extract(timer);
  subtract_bytes(node.key(), node.mapped().generation);
  if (node.mapped().may_be_stored) mark_erased(std::move(node.key()));
}

void TimerQueue::mark_erased(std::string row_key) {
  const auto [erased, is_new] = erased_.try_emplace(std::move(row_key), core_.current);
  if (is_new) add_bytes(erased->first, core_.current);
}

void TimerQueue::add_bytes(const std::string& row_key, Generation generation) {
  bytes_ += bytes_of(row_key);
  if (generation == core_.current) dirty_bytes_ += bytes_of(row_key);
}

void TimerQueue::subtract_bytes(const std::string& row_key, Generation generation) {
  bytes_ -= bytes_of(row_key);
  if (generation == core_.current) dirty_bytes_ -= bytes_of(row_key);
}

}  // namespace weir::keyed
