#include "connectors/kafka/listener/receipt.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace weir::listener {

Receipt::Receipt(std::shared_ptr<Mailbox> mailbox, std::vector<Ack> acks,
                 void (*on_posted)(Mailbox&))
    : mailbox_(std::move(mailbox)), acks_(std::move(acks)), on_posted_(on_posted) {
  ++mailbox_->receipts;
}

Receipt::~Receipt() { --mailbox_->receipts; }

void Receipt::acknowledge(std::size_t last) {
  check_index(last);
  {
    const std::scoped_lock lock(mutex_);
    // What was refused stays refused.
    post_up_to(nack_ ? std::min(last + 1, nack_->index) : last + 1);
  }
  on_posted_(*mailbox_);
}

void Receipt::nack(std::size_t index, Duration delay) {
  check_index(index);
  const std::scoped_lock lock(mutex_);
  if (thread_ != std::this_thread::get_id()) {
    throw std::logic_error("nack() works only within the listener's call, on its thread");
  }
  if (index < posted_) throw std::logic_error("nack() is for a record that was acknowledged");
  if (nack_) throw std::logic_error("nack() was called twice");
  nack_ = {index, std::clamp<Duration>(delay, Duration(0), std::chrono::days(365))};
  post_up_to(index);
}

std::optional<Receipt::Nack> Receipt::end_call() {
  const std::scoped_lock lock(mutex_);
  thread_ = {};
  return nack_;
}

std::size_t Receipt::acknowledged() {
  const std::scoped_lock lock(mutex_);
  return posted_;
}

void Receipt::check_index(std::size_t index) const {
  if (index < acks_.size()) return;
  throw std::out_of_range(
      fmt::format("index {} is outside a batch of {}", index, count_of(acks_.size(), "record")));
}

void Receipt::post_up_to(std::size_t end) {
  if (end <= posted_) return;
  mailbox_->post(std::span(acks_).subspan(posted_, end - posted_));
  posted_ = end;
}

}  // namespace weir::listener
