#include "connectors/kafka/listener/committer.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCommitPatience = 5s;
constexpr Duration kPauseAfterFailure = 1s;
/// A transaction's records wait in memory.
constexpr std::size_t kMostOutputBytes = 16 << 20;

}  // namespace

Committer::Committer(const Plan& plan, Metrics& metrics, Mailbox& mailbox,
                     kafka::GroupConsumer& consumer, Output& output, Partitions& partitions)
    : plan_(plan),
      metrics_(metrics),
      mailbox_(mailbox),
      consumer_(consumer),
      output_(output),
      partitions_(partitions) {}

void Committer::after_records(std::size_t count) {
  uncommitted_ += count;
  if (plan_.is_manual()) take_acks();
  const AckMode mode = plan_.factory.ack_mode;
  if (mode == AckMode::kRecord || mode == AckMode::kManualImmediate ||
      output_.bytes() >= kMostOutputBytes) {
    commit_soon();
  }
}

void Committer::between_polls(bool was_empty) {
  take_acks();
  const auto is_unanchored = [](const auto& entry) { return entry.second->is_unanchored; };
  if (has_failed_ || is_due(was_empty) || std::ranges::any_of(partitions_, is_unanchored)) {
    commit_soon();
  }
}

bool Committer::is_due(bool was_empty) const {
  const bool by_time = Clock::now() - last_commit_ >= plan_.factory.ack_time;
  const bool by_count = uncommitted_ >= plan_.factory.ack_count || was_empty;
  switch (plan_.factory.ack_mode) {
    case AckMode::kTime:
      return by_time;
    case AckMode::kCount:
      return by_count;
    case AckMode::kCountTime:
      return by_time || by_count;
    default:
      return true;
  }
}

void Committer::commit_soon() {
  if (!is_backing_off()) commit();
}

void Committer::commit() {
  take_acks();
  kafka::Offsets offsets;
  for (const auto& [name, partition] : partitions_) {
    if (partition->needs_commit()) offsets[name] = partition->ledger.committable();
  }
  uncommitted_ = 0;
  last_commit_ = Clock::now();
  has_failed_ = false;
  if (offsets.empty()) return;

  const std::optional<Error> error = error_from([&] {
    if (plan_.has_transactions()) return output_.commit(offsets, consumer_);
    consumer_.commit(offsets, Deadline(kCommitPatience, {}));
  });
  metrics_.add(error ? Count::kCommitsFailed : Count::kCommitsSucceeded);
  if (!error) {
    for (const auto& [name, offset] : offsets) {
      Partition& partition = *partitions_.at(name);
      partition.committed = offset;
      partition.is_unanchored = false;
    }
    return;
  }

  has_failed_ = true;
  next_try_ = Clock::now() + kPauseAfterFailure;
  abandon_transaction();
  if (!error->restart_can_help()) throw Error(*error);
  log::warn(plan_.line(fmt::format("{}. What is not committed may be read again", error->what())));
}

void Committer::take_acks() {
  for (const Ack& ack : mailbox_.take_acks()) {
    if (const std::shared_ptr<Partition> partition = ack.partition.lock()) {
      partition->ledger.acknowledge(ack.offset, ack.ticket, plan_.factory.cumulative_acks);
    }
  }
}

void Committer::abandon_transaction() {
  if (!plan_.has_transactions()) return;
  output_.keep_first(0);
  for (const auto& [name, partition] : partitions_) {
    // The listener has had no record of an unanchored one, so its offset can be sent again.
    if (!partition->needs_commit() || partition->is_unanchored) continue;
    partition->is_in_doubt = true;
    partition->backlog.clear();
    partition->ledger.restart_at(partition->committed);
    partition->read_up_to = partition->committed;
  }
}

}  // namespace weir::listener
