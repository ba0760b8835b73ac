#include "connectors/kafka/listener/consumer_loop.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/listener/failure.h"
#include "connectors/kafka/listener/positions.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

/// The group's offsets cannot be read while a dead member's transaction is open.
constexpr Duration kQueryPatience = 60s;
constexpr Duration kLongestWait = 100ms;
/// Between calls of a slow listener, so that a long poll does not cost the membership.
constexpr Duration kKeepAliveInterval = 500ms;
constexpr Duration kAckCheckInterval = 30s;

kafka::Properties query_properties(const Plan& plan) {
  kafka::Properties properties = plan.properties;
  properties["group.id"] = plan.endpoint.group;
  return properties;
}

/// "orders-0, orders-1", as Kafka's tools write them.
std::string list_of(const std::vector<kafka::TopicPartition>& names) {
  constexpr std::size_t kMostShown = 20;
  std::vector<std::string> shown;
  for (const auto& [topic, partition] : names | std::views::take(kMostShown)) {
    shown.push_back(fmt::format("{}-{}", topic, partition));
  }
  if (names.size() > kMostShown) shown.push_back(fmt::format("{} more", names.size() - kMostShown));
  return fmt::to_string(fmt::join(shown, ", "));
}

void restart_at(Partition& partition, kafka::Offset offset) {
  partition.backlog.clear();
  partition.ledger.restart_at(offset);
  partition.last_offset = -1;
  partition.read_up_to = offset;
  partition.rests_until = {};
  partition.seek_to = offset;
}

}  // namespace

ConsumerLoop::ConsumerLoop(const Plan& plan, std::size_t index, Container& container,
                           Metrics& metrics, std::shared_ptr<Mailbox> mailbox, std::stop_token stop)
    : plan_(plan),
      index_(index),
      container_(container),
      mailbox_(std::move(mailbox)),
      stop_(std::move(stop)),
      // Reading committed also makes it wait for offsets that are part of a transaction.
      cluster_(query_properties(plan), plan.isolation, stop_, kQueryPatience),
      consumer_(plan.consumer_properties(index), [mailbox = mailbox_] { mailbox->wake(); }),
      output_(plan),
      committer_(plan, metrics, *mailbox_, consumer_, output_, partitions_),
      invoker_(plan, metrics, mailbox_, committer_, cluster_, output_) {}

void ConsumerLoop::run() {
  const std::stop_callback wake_on_stop(stop_, [&] { mailbox_->wake(); });
  std::optional<Error> error = error_from([&] {
    read_mail();
    if (plan_.has_transactions()) {
      // Unlike a producer's first call, this ends at a stop, and says why no broker answers.
      cluster_.id();
      output_.open();
    }
    if (!plan_.endpoint.partitions.empty()) assign(plan_.partitions_of(index_));
    while (!stop_.stop_requested()) turn();
  });
  const std::optional<Error> later = error_from([&] { finish(); });
  mailbox_->publish({});
  if (later && (!error || error->restart_can_help())) error = later;
  if (error) throw Error(*error);
}

void ConsumerLoop::turn() {
  read_mail();
  if (orders_->topics != subscription_) {
    consumer_.subscribe(orders_->topics);
    subscription_ = orders_->topics;
  }
  committer_.between_polls(Clock::now() - last_call_ >= plan_.factory.poll_timeout);
  move_partitions();
  poll();
  const bool has_invoked = invoke();
  report();
  if (!has_invoked && !may_have_more_) wait();
}

void ConsumerLoop::finish() {
  if (partitions_.empty()) return;
  const std::optional<Error> error =
      error_from([&] { notify("on_revoked", plan_.factory.on_revoked, all_names()); });
  await_acknowledgments();
  committer_.commit();
  if (error) throw Error(*error);
}

void ConsumerLoop::await_acknowledgments() {
  const Deadline deadline(plan_.factory.shutdown_timeout, {});
  const auto is_waiting = [](const auto& entry) {
    return entry.second->ledger.unacknowledged() > 0;
  };
  committer_.take_acks();
  while (mailbox_->receipts > 0 && std::ranges::any_of(partitions_, is_waiting) &&
         !deadline.expired()) {
    mailbox_->wait(deadline.slice(kLongestWait));
    committer_.take_acks();
  }
}

void ConsumerLoop::read_mail() {
  if (orders_ && !mailbox_->has_mail()) return;
  Mailbox::Mail mail = mailbox_->take_mail();
  orders_ = std::move(mail.orders);
  for (const auto& [name, partition] : partitions_) {
    partition->is_paused = orders_->paused_partitions.contains(name);
  }
  for (const auto& [name, position] : mail.seeks) partitions_.at(name)->wanted = position;
}

void ConsumerLoop::move_partitions() {
  const auto is_wanted = [](const auto& entry) { return entry.second->wanted.has_value(); };
  // A seek restarts the ledger, so what that holds is committed first.
  if (std::ranges::any_of(partitions_, is_wanted)) committer_.commit_soon();
  const std::optional<Error> error = error_from([&] {
    if (plan_.has_transactions() && committer_.is_backing_off()) return;
    resolve_doubts();
    if (std::ranges::any_of(partitions_, is_wanted)) resolve_seeks(all_names());
  });
  if (error && !error->restart_can_help()) throw Error(*error);
  if (error && !stop_.stop_requested()) take(kafka::Trouble{error->what()});

  // The client's own pause throws away what it has fetched ahead, so it is the last resort.
  const std::size_t full = 2 * plan_.max_poll_records;
  for (const auto& [name, partition] : partitions_) {
    if (partition->seek_to && consumer_.seek(name, *partition->seek_to)) partition->seek_to.reset();
    const std::size_t backlog = partition->backlog.size();
    if (backlog >= full) consumer_.set_paused(name, true);
    if (backlog < full / 2) consumer_.set_paused(name, false);
  }
}

void ConsumerLoop::resolve_doubts() {
  std::vector<kafka::TopicPartition> names;
  for (const auto& [name, partition] : partitions_) {
    if (partition->is_in_doubt) names.push_back(name);
  }
  if (names.empty()) return;
  output_.open();
  const kafka::Offsets committed = cluster_.committed_offsets(names);
  for (const kafka::TopicPartition& name : names) {
    Partition& partition = *partitions_.at(name);
    if (committed.contains(name)) partition.committed = committed.at(name);
    restart_at(partition, partition.committed);
    partition.is_in_doubt = false;
  }
}

void ConsumerLoop::resolve_seeks(const std::vector<kafka::TopicPartition>& names) {
  Positions wanted;
  for (const kafka::TopicPartition& name : names) {
    if (const std::optional<Position>& position = partitions_.at(name)->wanted) {
      wanted[name] = *position;
    }
  }
  for (const auto& [name, offset] : resolve(wanted, cluster_)) {
    Partition& partition = *partitions_.at(name);
    restart_at(partition, offset);
    partition.wanted.reset();
    partition.is_unanchored = true;
  }
}

/// Takes at least one event, which is what keeps the consumer in its group. Records of partitions
/// that have to wait stay in their backlogs.
void ConsumerLoop::poll() {
  last_poll_ = Clock::now();
  std::size_t in_hand = 0;
  for (const auto& [name, partition] : partitions_) {
    if (is_ready(*partition, last_poll_)) in_hand += partition->backlog.size();
  }
  do {
    kafka::GroupConsumer::Event event = consumer_.poll();
    may_have_more_ = !std::holds_alternative<std::monostate>(event);
    if (std::holds_alternative<kafka::Received>(event)) ++in_hand;
    std::visit([&](auto& each) { take(std::move(each)); }, event);
  } while (may_have_more_ && in_hand < plan_.max_poll_records && !stop_.stop_requested());
}

void ConsumerLoop::take(kafka::Received record) {
  if (recent_ == nullptr || recent_->name.partition != record.partition ||
      recent_->name.topic != record.topic) {
    const auto found = partitions_.find({std::string(record.topic), record.partition});
    if (found == partitions_.end()) return;
    recent_ = found->second.get();
  }
  Partition& partition = *recent_;
  if (partition.is_moving()) return;
  // A rebalance that begins while a record is being polled makes the client fetch it again.
  if (record.offset == partition.last_offset && record.timestamp == partition.last_timestamp)
    return;
  if (record.offset < partition.read_up_to) {
    log::warn(
        plan_.line(fmt::format("{} has gone back from offset {} to {}: its log was cut",
                               partition.name.to_string(), partition.read_up_to, record.offset)));
    std::erase_if(partition.backlog,
                  [&](const Pending& old) { return old.record.offset >= record.offset; });
    partition.ledger.rewind_to(record.offset);
  }
  partition.last_offset = record.offset;
  partition.last_timestamp = record.timestamp;
  partition.read_up_to = record.offset + 1;
  Pending& pending = partition.backlog.emplace_back(std::move(record));
  if (pending.record.has_bad_headers) {
    pending.given_up_for = std::make_unique<Failure>(failure_of(
        std::make_exception_ptr(std::runtime_error("the client cannot parse its headers")),
        Failure::Stage::kValue));
  }
}

void ConsumerLoop::take(const kafka::PartitionEnd& end) {
  const auto found = partitions_.find(end.partition);
  if (found == partitions_.end() || found->second->is_moving()) return;
  found->second->read_up_to = std::max(found->second->read_up_to, end.offset);
}

void ConsumerLoop::take(const kafka::Rebalance& rebalance) {
  if (rebalance.kind == kafka::Rebalance::Kind::kAssigned) return assign(rebalance.partitions);
  revoke(rebalance.partitions, rebalance.kind == kafka::Rebalance::Kind::kLost);
  consumer_.release();
}

void ConsumerLoop::take(const kafka::Trouble& trouble) {
  if (std::exchange(last_trouble_, trouble.text) != trouble.text) {
    log::warn(plan_.line(trouble.text));
  }
}

/// The client could find the offsets by itself, but would not tell where it starts.
void ConsumerLoop::assign(const std::vector<kafka::TopicPartition>& names) {
  const kafka::Offsets committed = cluster_.committed_offsets(names);
  for (const kafka::TopicPartition& name : names) {
    auto partition = std::make_shared<Partition>();
    partition->name = name;
    partition->is_paused = orders_->paused_partitions.contains(name);
    partition->committed = committed.contains(name) ? committed.at(name) : -1;
    restart_at(*partition, partition->committed);
    partitions_[name] = std::move(partition);
  }
  recent_ = nullptr;
  publish_positions();
  if (!names.empty()) {
    log::info(plan_.line(fmt::format("consumer {} is assigned {}", index_, list_of(names))));
    notify("on_assigned", plan_.factory.on_assigned, names);
  }
  read_mail();
  resolve_seeks(names);

  Positions resets;
  for (const kafka::TopicPartition& name : names) {
    if (committed.contains(name) || partitions_.at(name)->is_unanchored) continue;
    if (plan_.reset == Reset::kNone) {
      throw PermanentError(
          fmt::format("group {} has no offset for {}, and 'auto.offset.reset' is none",
                      quote(plan_.endpoint.group), name.to_string()));
    }
    resets[name] = plan_.reset == Reset::kLatest ? Position::end() : Position::beginning();
  }
  for (const auto& [name, offset] : resolve(resets, cluster_)) {
    Partition& partition = *partitions_.at(name);
    restart_at(partition, offset);
    partition.committed = offset;
    // The next owner would start at a later end.
    partition.is_unanchored = plan_.reset == Reset::kLatest;
  }

  kafka::Offsets starts;
  for (const kafka::TopicPartition& name : names) {
    starts[name] = *std::exchange(partitions_.at(name)->seek_to, std::nullopt);
  }
  consumer_.accept(starts);
  publish_positions();
  last_trouble_.clear();
}

void ConsumerLoop::revoke(const std::vector<kafka::TopicPartition>& names, bool are_lost) {
  if (names.empty()) return;
  const ContainerFactory& factory = plan_.factory;
  const bool has_own_callback = are_lost && factory.on_lost;
  const std::optional<Error> error = error_from([&] {
    notify(has_own_callback ? "on_lost" : "on_revoked",
           has_own_callback ? factory.on_lost : factory.on_revoked, names);
  });
  std::optional<Error> commit_error;
  if (are_lost) {
    log::warn(
        plan_.line(fmt::format("consumer {} has dropped out of its group and lost {}. What "
                               "is not committed will be read again",
                               index_, list_of(names))));
    committer_.abandon_transaction();
  } else {
    commit_error = error_from([&] { committer_.commit(); });
    log::info(plan_.line(fmt::format("consumer {} gives up {}", index_, list_of(names))));
  }
  for (const kafka::TopicPartition& name : names) {
    // A round of calls may still point to it.
    if (const auto entry = partitions_.extract(name)) entry.mapped()->backlog.clear();
  }
  recent_ = nullptr;
  publish_positions();
  if (error || commit_error) throw Error(error ? *error : *commit_error);
}

bool ConsumerLoop::is_ready(const Partition& partition, TimePoint now) const {
  if (partition.backlog.empty() || orders_->is_paused || partition.is_paused ||
      partition.is_moving() || partition.is_unanchored ||
      now <= std::max(partition.rests_until, invoker_.rests_until())) {
    return false;
  }
  // A record that comes again is among the unacknowledged already, and must not wait for itself.
  return partition.ledger.unacknowledged() < plan_.factory.max_unacknowledged ||
         partition.ledger.is_open(partition.backlog.front().record.offset);
}

/// A partition that fails rests at least until the next round, so it starves no other.
bool ConsumerLoop::invoke() {
  const TimePoint start = Clock::now();
  std::vector<std::shared_ptr<Partition>> round;
  std::size_t left = 0;
  for (const auto& [name, partition] : partitions_) {
    if (!is_ready(*partition, start)) continue;
    round.push_back(partition);
    left += partition->backlog.size();
  }
  if (round.empty()) return false;
  std::ranges::rotate(round, std::ranges::upper_bound(round, last_served_, {}, &Partition::name));
  last_served_ = round.front()->name;
  left = std::min(left, plan_.max_poll_records);

  const auto has_to_wait = [&](const auto& partition) { return !is_ready(*partition, start); };
  while (left > 0 && !stop_.stop_requested()) {
    read_mail();
    if (plan_.function.takes_batches || has_to_wait(round.front())) {
      std::erase_if(round, has_to_wait);
    }
    if (round.empty()) break;
    const std::size_t done = invoker_.advance(round, left);
    left -= done;
    committer_.after_records(done);
    last_call_ = last_idle_event_ = Clock::now();
    if (last_call_ - last_publication_ >= kLongestWait) publish_positions();
    if (left > 0 && last_call_ - last_poll_ >= kKeepAliveInterval) poll();
  }
  return true;
}

void ConsumerLoop::wait() {
  const TimePoint now = Clock::now();
  TimePoint until = now + kLongestWait;
  for (const auto& [name, partition] : partitions_) {
    // The client is about to be ready for it.
    if (partition->seek_to) until = std::min(until, now + 5ms);
    const TimePoint rested = std::max(partition->rests_until, invoker_.rests_until());
    if (rested >= last_poll_) until = std::min(until, rested);
  }
  mailbox_->wait(std::chrono::ceil<Duration>(until - now));
}

void ConsumerLoop::report() {
  const TimePoint now = Clock::now();
  if (now - last_publication_ >= kLongestWait) publish_positions();
  if (now - last_idle_event_ >= plan_.factory.idle_event_interval) {
    notify("on_idle", plan_.factory.on_idle, all_names());
    last_idle_event_ = Clock::now();
  }
  if (now - last_ack_check_ < kAckCheckInterval) return;
  last_ack_check_ = now;
  for (const auto& [name, partition] : partitions_) {
    const std::optional<kafka::Offset> oldest = partition->ledger.oldest_unacknowledged();
    if (std::exchange(partition->awaited, oldest) != oldest || !oldest) continue;
    log::warn(plan_.line(fmt::format(
        "{}, offset {} has had no acknowledgment for over {}, and holds back the commits",
        name.to_string(), *oldest, to_text(kAckCheckInterval))));
  }
}

void ConsumerLoop::publish_positions() {
  kafka::Offsets positions;
  for (const auto& [name, partition] : partitions_) positions[name] = partition->position();
  mailbox_->publish(std::move(positions));
  last_publication_ = Clock::now();
}

void ConsumerLoop::notify(std::string_view name, const PartitionsCallback& callback,
                          const std::vector<kafka::TopicPartition>& names) {
  if (!callback) return;
  std::vector<TopicPartition> partitions;
  partitions.reserve(names.size());
  for (const auto& [topic, partition] : names) partitions.push_back({topic, partition});
  if (const auto thrown = thrown_by([&] { callback(container_, partitions); })) {
    throw PermanentError(fmt::format("{} threw: {}", name, failure_of(thrown).message));
  }
}

std::vector<kafka::TopicPartition> ConsumerLoop::all_names() const {
  const auto names = std::views::keys(partitions_);
  return {names.begin(), names.end()};
}

}  // namespace weir::listener
