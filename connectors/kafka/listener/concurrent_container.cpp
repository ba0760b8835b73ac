#include "connectors/kafka/listener/concurrent_container.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/log.h"
#include "connectors/kafka/listener/consumer_loop.h"
#include "connectors/kafka/listener/failure.h"
#include "connectors/kafka/listener/watcher.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

constexpr Duration kWatchInterval = 500ms;
constexpr Duration kPauseBeforeNewConsumer = 1s;

/// Such a thread waits for no container, since two could wait for each other.
thread_local bool is_container_thread = false;

/// False if it was cut short.
bool sleep_for(Duration time, const std::stop_token& stop) {
  return !error_from([&] { Deadline(time, stop).back_off(time); });
}

}  // namespace

ConcurrentContainer::ConcurrentContainer(Plan plan, prometheus::Registry& metrics)
    : plan_(std::move(plan)), metrics_(metrics, plan_.endpoint.id) {
  for (int i = 0; i < plan_.endpoint.concurrency; ++i) {
    mailboxes_.push_back(std::make_shared<Mailbox>());
  }
  change_orders([&](Orders& orders) { orders.topics = plan_.endpoint.topics; });
}

ConcurrentContainer::~ConcurrentContainer() {
  close();
  if (supervisor_.joinable()) supervisor_.join();
}

Container::State ConcurrentContainer::state() const {
  const std::scoped_lock lock(mutex_);
  if (runs_ended_ == runs_begun_) return error_.empty() ? State::kStopped : State::kFailed;
  if (stop_.stop_requested()) return State::kStopping;
  if (!orders_.is_paused) return State::kRunning;
  return std::ranges::all_of(mailboxes_, &Mailbox::is_paused) ? State::kPaused : State::kPausing;
}

std::string ConcurrentContainer::error() const {
  const std::scoped_lock lock(mutex_);
  return error_;
}

kafka::Offsets ConcurrentContainer::positions() const {
  kafka::Offsets all;
  for (const std::shared_ptr<Mailbox>& mailbox : mailboxes_) all.merge(mailbox->positions());
  return all;
}

std::vector<TopicPartition> ConcurrentContainer::assigned_partitions() const {
  std::vector<TopicPartition> partitions;
  for (const auto& [name, position] : positions()) {
    partitions.push_back({name.topic, name.partition});
  }
  return partitions;
}

void ConcurrentContainer::start() {
  // It has ended but for its last steps, which need the lock.
  std::jthread previous;
  const std::scoped_lock lock(mutex_);
  if (is_closed_ || (is_told_to_stop_ && is_in_on_failure())) return;
  is_told_to_stop_ = false;
  if (runs_ended_ < runs_begun_) {
    starts_again_ = stop_.stop_requested();
    return;
  }
  previous = std::exchange(supervisor_, std::jthread([this] { supervise(); }));
  begin_run();
}

void ConcurrentContainer::begin_run() {
  ++runs_begun_;
  stop_ = std::stop_source();
  error_.clear();
  metrics_.set_running(true);
}

void ConcurrentContainer::stop() { await_stop(begin_stop()); }

std::uint64_t ConcurrentContainer::begin_stop() {
  const std::scoped_lock lock(mutex_);
  starts_again_ = false;
  if (!is_in_on_failure()) is_told_to_stop_ = true;
  stop_.request_stop();
  return runs_begun_;
}

void ConcurrentContainer::await_stop(std::uint64_t run) {
  if (is_container_thread) return;
  std::unique_lock lock(mutex_);
  run_ended_.wait(lock, [&] { return runs_ended_ >= run; });
}

void ConcurrentContainer::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  request_stop();
}

template <typename Change>
void ConcurrentContainer::change_orders(const Change& change) {
  const std::scoped_lock lock(mutex_);
  change(orders_);
  const auto orders = std::make_shared<const Orders>(orders_);
  for (const std::shared_ptr<Mailbox>& mailbox : mailboxes_) mailbox->post(orders);
}

void ConcurrentContainer::pause() {
  change_orders([](Orders& orders) { orders.is_paused = true; });
}

void ConcurrentContainer::resume() {
  change_orders([](Orders& orders) { orders.is_paused = false; });
}

void ConcurrentContainer::pause(const TopicPartition& partition) {
  change_orders([&](Orders& orders) {
    orders.paused_partitions.insert({partition.topic, partition.partition});
  });
}

void ConcurrentContainer::resume(const TopicPartition& partition) {
  change_orders([&](Orders& orders) {
    orders.paused_partitions.erase({partition.topic, partition.partition});
  });
}

bool ConcurrentContainer::seek(const TopicPartition& partition, Position position) {
  // A consumer that has dropped out of the group may think that it has the partition too.
  bool is_assigned = false;
  for (const std::shared_ptr<Mailbox>& mailbox : mailboxes_) {
    is_assigned |= mailbox->post_seek({partition.topic, partition.partition}, position);
  }
  return is_assigned;
}

bool ConcurrentContainer::seek(const std::vector<TopicPartition>& partitions, Position position) {
  bool are_assigned = true;
  for (const TopicPartition& partition : partitions) are_assigned &= seek(partition, position);
  return are_assigned;
}

void ConcurrentContainer::seek(Position position) { seek(assigned_partitions(), position); }

void ConcurrentContainer::supervise() {
  is_container_thread = true;
  std::unique_lock lock(mutex_);
  while (true) {
    const std::stop_token stop = stop_.get_token();
    lock.unlock();
    run_consumers(stop);
    if (error().empty()) {
      log::info(plan_.line("has stopped"));
    } else if (plan_.factory.on_failure) {
      if (const auto thrown = thrown_by([&] { plan_.factory.on_failure(*this); })) {
        log::error(plan_.line("on_failure threw: " + failure_of(thrown).message));
      }
    }
    lock.lock();
    metrics_.set_running(false);
    ++runs_ended_;
    run_ended_.notify_all();
    if (!std::exchange(starts_again_, false)) return;
    begin_run();
  }
}

void ConcurrentContainer::run_consumers(const std::stop_token& stop) {
  log::info(plan_.line("starts in group " + quote(plan_.endpoint.group)));
  std::vector<std::jthread> consumers;
  const std::optional<Error> error = error_from([&] {
    for (std::size_t index = 0; index < mailboxes_.size(); ++index) {
      consumers.emplace_back([&, index] { consume(index, stop); });
    }
    watch(stop);
  });
  if (error) fail(*error);
  metrics_.set_lags({});
}

/// A new consumer starts from the group's offsets, so it is always safe to make one.
void ConcurrentContainer::consume(std::size_t index, const std::stop_token& stop) {
  is_container_thread = true;
  while (const std::optional<Error> error = error_from(
             [&] { ConsumerLoop(plan_, index, *this, metrics_, mailboxes_[index], stop).run(); })) {
    if (!error->restart_can_help()) return fail(*error);
    if (stop.stop_requested()) return;
    log::warn(plan_.line(fmt::format("consumer {} starts over: {}", index, error->what())));
    if (!sleep_for(kPauseBeforeNewConsumer, stop)) return;
  }
}

void ConcurrentContainer::watch(const std::stop_token& stop) {
  Watcher watcher(plan_, stop);
  do {
    if (std::optional<std::vector<std::string>> topics = watcher.find_topics()) {
      change_orders([&](Orders& orders) { orders.topics = std::move(*topics); });
    }
    metrics_.set_lags(watcher.lags_behind(positions()));
  } while (sleep_for(kWatchInterval, stop));
}

void ConcurrentContainer::fail(const Error& error) {
  log::error(plan_.line(fmt::format("fails: {}", error.what())));
  const std::scoped_lock lock(mutex_);
  if (error_.empty()) error_ = error.what();
  stop_.request_stop();
}

}  // namespace weir::listener
