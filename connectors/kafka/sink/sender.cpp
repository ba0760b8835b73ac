#include "connectors/kafka/sink/sender.h"

#include <algorithm>
#include <utility>

#include "base/log_context.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCheckInterval = 1s;
constexpr Duration kGraceOnCancel = 2s;

}  // namespace

Sender::Sender(const OperatorContext& context, const DeliveryFactory& make_delivery)
    : context_(context),
      delivery_(make_delivery(interrupt_.get_token())),
      thread_(log::in_context(log::current_context(), [this] { run(); })) {}

Sender::~Sender() {
  std::unique_lock lock(mutex_);
  leaving_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, kGraceOnCancel, [this] { return ended_; });
  interrupt_.request_stop();
}

void Sender::append(Block block) { push(std::move(block)); }

void Sender::append_barrier(const Barrier& barrier, SnapshotDone done) {
  // A new barrier settles all earlier ones, even if their notices were lost.
  on_checkpoint_complete(barrier.last_completed);
  on_checkpoint_aborted(BarrierId(barrier.id.value() - 1));
  push(Seal{barrier.id, std::move(done)});
}

void Sender::on_checkpoint_complete(BarrierId barrier) {
  const std::scoped_lock lock(mutex_);
  completed_ = std::max(completed_, barrier);
  decided_ = std::max(decided_, barrier);
  changed_.notify_all();
}

void Sender::on_checkpoint_aborted(BarrierId barrier) {
  const std::scoped_lock lock(mutex_);
  decided_ = std::max(decided_, barrier);
  changed_.notify_all();
}

void Sender::close() {
  push(Close{});
  std::unique_lock lock(mutex_);
  changed_.wait(lock, context_.cancelled, [this] { return ended_; });
}

void Sender::push(Work work) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto* block = std::get_if<Block>(&work)) backlog_ += block->size();
    queue_.push_back(std::move(work));
    update_room();
  }
  changed_.notify_all();
}

void Sender::run() {
  const std::optional<Error> error = error_from([this] {
    delivery_->start();
    while (const std::optional<Work> work = next_work()) {
      if (const auto* block = std::get_if<Block>(&*work)) {
        const std::string_view records = block->records.view();
        delivery_->write(block->amend ? block->amend(records, interrupt_.get_token()).view()
                                      : records);
      } else if (const auto* barrier = std::get_if<Seal>(&*work)) {
        seal(*barrier);
      } else {
        return delivery_->close();
      }
    }
  });
  if (error && !context_.cancelled.stop_requested()) context_.fail(delivery_->explain(*error));
  delivery_->abandon();

  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

template <typename Predicate>
void Sender::wait(std::unique_lock<std::mutex>& lock, Predicate is_ready) {
  while (!changed_.wait_until(lock, next_check_, [&] { return leaving_ || is_ready(); })) {
    lock.unlock();
    delivery_->check();
    next_check_ = Clock::now() + kCheckInterval;
    lock.lock();
  }
}

std::optional<Sender::Work> Sender::next_work() {
  std::unique_lock lock(mutex_);
  wait(lock, [this] { return !queue_.empty(); });
  if (leaving_) return std::nullopt;
  Work work = std::move(queue_.front());
  queue_.pop_front();
  if (const auto* block = std::get_if<Block>(&work)) backlog_ -= block->size();
  update_room();
  return work;
}

void Sender::seal(const Seal& seal) {
  set_holding(true);
  SubtaskState state = delivery_->seal();
  const bool has_pending_output = state.has_pending_output;
  seal.done(std::move(state));
  if (has_pending_output) {
    // Later records must stay out of this transaction, unless the checkpoint is aborted.
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return decided_ >= seal.barrier; });
    const bool is_complete = completed_ >= seal.barrier;
    lock.unlock();
    if (is_complete) delivery_->commit();
  }
  set_holding(false);
}

void Sender::set_holding(bool holding) {
  const std::scoped_lock lock(mutex_);
  holding_ = holding;
  update_room();
}

void Sender::update_room() {
  const bool has_room = backlog_ < (holding_ ? kBacklogWhileHolding : kBacklogWhileSending);
  if (!has_room_.exchange(has_room) && has_room) context_.wake();
}

}  // namespace weir::kafka
