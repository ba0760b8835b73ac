#include "connectors/kafka/listener/invoker.h"

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/client/headers.h"
#include "connectors/kafka/listener/failure.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseAfterFailedRecovery = 1s;
constexpr std::size_t kLongestLoggedMessage = 500;

/// The one whose listener this thread is in.
thread_local Invoker* calling = nullptr;

std::optional<std::string_view> unless_null(std::string_view bytes) {
  return bytes.data() == nullptr ? std::nullopt : std::optional(bytes);
}

std::string place_of(const kafka::Received& record) {
  return fmt::format("topic {}, partition {}, offset {}", quote(record.topic), record.partition,
                     record.offset);
}

std::string cause_of(const Failure& failure) {
  const std::string message = printable(failure.message.substr(0, kLongestLoggedMessage));
  if (failure.stage == Failure::Stage::kListener) return "the listener threw: " + message;
  return fmt::format("its {} cannot be read: {}",
                     failure.stage == Failure::Stage::kKey ? "key" : "value", message);
}

/// Whether a deserializer has failed for some other reason than the record's bytes.
bool may_pass(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Retryable&) {
    return true;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (...) {
    return false;
  }
}

void count_failure(Pending& pending) {
  pending.failures = std::min(pending.failures, std::numeric_limits<int>::max() - 2) + 1;
}

}  // namespace

Invoker::Invoker(const Plan& plan, Metrics& metrics, std::shared_ptr<Mailbox> mailbox,
                 Committer& committer, kafka::Cluster& cluster, Output& output)
    : plan_(plan),
      metrics_(metrics),
      mailbox_(std::move(mailbox)),
      committer_(committer),
      output_(output),
      dead_letters_(plan, cluster, output) {}

std::size_t Invoker::advance(std::span<const std::shared_ptr<Partition>> ready, std::size_t most) {
  const std::shared_ptr<Partition>& first = ready.front();
  if (Pending& head = first->backlog.front(); head.given_up_for) {
    batch_ = {{&first, &head}};
    describe_batch();
    return recover(*first) ? 1 : 0;
  }
  gather(ready, plan_.function.takes_batches ? most : 1);
  describe_batch();
  return call();
}

/// Of each partition, it takes the records before the first that was given up.
void Invoker::gather(std::span<const std::shared_ptr<Partition>> ready, std::size_t most) {
  batch_.clear();
  for (const std::shared_ptr<Partition>& partition : ready) {
    for (Pending& pending : partition->backlog) {
      if (pending.given_up_for) break;
      batch_.push_back({&partition, &pending});
      if (batch_.size() == most) return;
    }
  }
}

void Invoker::describe_batch() {
  records_.clear();
  headers_.clear();
  // The records point into `headers_`, which must not grow any more by then.
  std::size_t count = 0;
  for (const Slot& slot : batch_) {
    kafka::for_each_header(slot.pending->record.headers.view(), [&](auto, auto) { ++count; });
  }
  headers_.reserve(count);
  for (const Slot& slot : batch_) {
    const kafka::Received& record = slot.pending->record;
    const std::size_t first_header = headers_.size();
    kafka::for_each_header(record.headers.view(), [&](auto name, auto value) {
      headers_.push_back({name, unless_null(value)});
    });
    records_.push_back({.topic = record.topic,
                        .partition = record.partition,
                        .offset = record.offset,
                        .timestamp = record.timestamp,
                        .key = unless_null(record.key),
                        .value = unless_null(record.value),
                        .headers = std::span(headers_).subspan(first_header),
                        .attempt = slot.pending->failures + 1});
  }
}

std::shared_ptr<Receipt> Invoker::make_receipt() {
  std::vector<Ack> acks;
  acks.reserve(batch_.size());
  for (const auto& [partition, pending] : batch_) {
    const kafka::Offset offset = pending->record.offset;
    acks.push_back({*partition, offset, (*partition)->ledger.open(offset)});
  }
  return std::make_shared<Receipt>(mailbox_, std::move(acks), on_acknowledged);
}

void Invoker::on_acknowledged(Mailbox& mailbox) {
  Invoker* self = calling;
  if (self == nullptr || self->mailbox_.get() != &mailbox || self->commit_error_) return;
  if (self->plan_.factory.ack_mode != AckMode::kManualImmediate) return;
  self->commit_error_ = error_from([&] { self->committer_.commit_soon(); });
}

std::size_t Invoker::call() {
  const std::shared_ptr<Receipt> receipt = plan_.is_manual() ? make_receipt() : nullptr;
  const Acknowledgment acknowledgment(receipt);
  const std::size_t sent_before = output_.size();

  const TimePoint start = Clock::now();
  calling = this;
  const std::exception_ptr thrown =
      thrown_by([&] { plan_.function.call({records_, &acknowledgment, &output_}); });
  calling = nullptr;
  metrics_.observe_call(Clock::now() - start);

  const std::optional<Receipt::Nack> nack = receipt ? receipt->end_call() : std::nullopt;
  if (commit_error_) throw Error(*commit_error_);
  if (nack) rests_until_ = Clock::now() + nack->delay;
  if (thrown) {
    output_.keep_first(sent_before);
    return handle_failure(thrown, receipt ? receipt->acknowledged() : batch_.size());
  }
  const std::size_t accepted = nack ? nack->index : batch_.size();
  remove_first(accepted);
  return accepted;
}

std::size_t Invoker::handle_failure(const std::exception_ptr& thrown, std::size_t most_done) {
  metrics_.add(Count::kFailures);
  const std::span<const Slot> batch = batch_;
  try {
    std::rethrow_exception(thrown);
  } catch (const detail::Unreadable& unreadable) {
    const auto stage = unreadable.is_key ? Failure::Stage::kKey : Failure::Stage::kValue;
    charge(batch.subspan(unreadable.index, 1), failure_of(unreadable.cause, stage),
           may_pass(unreadable.cause));
  } catch (const RecordFailed& failed) {
    const bool is_in_batch = failed.index() < batch.size();
    charge(is_in_batch ? batch.subspan(failed.index(), 1) : batch, failure_of(thrown),
           failed.is_retryable());
    // What was sent for the earlier records went with the rest, so they have to come again.
    if (!is_in_batch || plan_.has_transactions()) return 0;
    const std::size_t done = std::min(failed.index(), most_done);
    remove_first(done);
    return done;
  } catch (const NotRetryable&) {
    charge(batch, failure_of(thrown), false);
  } catch (...) {
    charge(batch, failure_of(thrown), true);
  }
  return 0;
}

/// Each record has its own count, as a batch that is tried again may have gained or lost some.
void Invoker::charge(std::span<const Slot> slots, const Failure& failure, bool is_retryable) {
  const BackOff& back_off = plan_.factory.error_handler.back_off;
  const TimePoint now = Clock::now();
  const Partition* previous = nullptr;
  for (const auto& [partition, pending] : slots) {
    count_failure(*pending);
    const bool is_first_of_partition =
        std::exchange(previous, partition->get()) != partition->get();
    if (!is_retryable || pending->failures >= back_off.max_attempts) {
      pending->given_up_for = std::make_unique<Failure>(failure);
    } else if (is_first_of_partition) {
      const Duration delay = delay_after(pending->failures, back_off);
      (*partition)->rests_until = now + delay;
      log::warn(plan_.line(fmt::format("attempt {} at {} has failed, and the next is in {}: {}",
                                       pending->failures, place_of(pending->record), to_text(delay),
                                       cause_of(failure))));
    }
  }
}

void Invoker::remove_first(std::size_t count) {
  for (const auto& [partition, pending] : std::span(batch_).first(count)) {
    if (!plan_.is_manual()) (*partition)->ledger.finish(pending->record.offset);
    (*partition)->backlog.pop_front();
  }
  metrics_.add(Count::kHandled, count);
}

bool Invoker::recover(Partition& partition) {
  const ErrorHandler& handler = plan_.factory.error_handler;
  Pending& head = partition.backlog.front();
  const Failure& failure = *head.given_up_for;
  const std::string place = place_of(head.record);
  const auto try_later = [&](std::string_view why) {
    log::warn(plan_.line(fmt::format("{} cannot be given up yet, so it waits: {}", place, why)));
    partition.rests_until = Clock::now() + kPauseAfterFailedRecovery;
    return false;
  };

  if (handler.on_give_up && !head.was_reported) {
    records_.front().attempt = std::max(head.failures, 1);
    if (const auto thrown = thrown_by([&] { handler.on_give_up(records_.front(), failure); })) {
      return try_later("on_give_up threw: " + failure_of(thrown).message);
    }
    head.was_reported = true;
  }
  if (handler.recovery == Recovery::kStopContainer) {
    throw PermanentError(fmt::format("{}: {}", place, cause_of(failure)));
  }
  std::string fate = "is skipped";
  if (handler.recovery == Recovery::kDeadLetter) {
    const std::optional<Error> error = error_from(
        [&] { fate = "goes to topic " + quote(dead_letters_.send(head.record, failure)); });
    if (error && error->restart_can_help()) return try_later(error->what());
    if (error) throw PermanentError(fmt::format("no dead letter for {}: {}", place, error->what()));
  }
  metrics_.add(handler.recovery == Recovery::kSkip ? Count::kSkipped : Count::kDeadLettered);
  log::warn(plan_.line(fmt::format("{} {}: {}", place, fate, cause_of(failure))));

  if (plan_.factory.ack_on_error) {
    partition.ledger.finish(head.record.offset);
  } else {
    partition.ledger.pass_over(head.record.offset);
  }
  partition.backlog.pop_front();
  return true;
}

}  // namespace weir::listener
